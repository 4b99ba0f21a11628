import { closeSync, openSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { writeHeapSnapshot } from 'node:v8'
import type { Logger } from './log.ts'

export const SNAPSHOT_SIGNAL = 'SIGUSR2'

/** A snapshot holds the TLS key and recent requests, so only a signal asks for one, and only our user may read it. */
export function snapshotOnSignal(folder: string, log: Logger): void {
  process.on(SNAPSHOT_SIGNAL, () => {
    // One name, so that the disk cannot fill.
    const file = join(folder, `leasehold-${process.pid}.heapsnapshot`)
    try {
      rmSync(file, { force: true })
      closeSync(openSync(file, 'wx', 0o600))
      log.info({ file: writeHeapSnapshot(file) }, 'wrote a heap snapshot')
    } catch (error) {
      log.error({ file, code: (error as NodeJS.ErrnoException).code }, 'cannot write a heap snapshot')
    }
  })
}
