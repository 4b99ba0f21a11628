import { tmpdir } from 'node:os'
import { setFlagsFromString } from 'node:v8'
import closeWithGrace from 'close-with-grace'
import { SNAPSHOT_SIGNAL, snapshotOnSignal } from '../server/heap-snapshots.ts'
import { renderCurl } from '../server/home.ts'
import { DRAIN_SECONDS } from '../server/limits.ts'
import { createLogger, withoutMessage } from '../server/log.ts'
import { type ServerFlags, startServer } from '../server/server.ts'
import { type HookFlags, loadHooks } from './hook-option.ts'

/**
 * The server keeps almost nothing between calls, but V8 sizes its heap for the machine. These keep the young heap small,
 * collect the old one early, which frees request buffers, and skip one compiler and rein in the other, because their scratch
 * memory is never returned.
 */
const SMALL_HEAP = [
  '--semi-space-growth-factor=1',
  '--heap-growing-percent=20',
  '--no-maglev',
  '--max-inlined-bytecode-size-cumulative=400',
]

interface ServeFlags extends ServerFlags, HookFlags {
  logLevel: string
  tracePercent?: number
}

export async function serve({ logLevel, tracePercent, ...flags }: ServeFlags): Promise<void> {
  for (const flag of SMALL_HEAP) setFlagsFromString(flag)
  const hooks = await loadHooks(flags)
  const log = createLogger(logLevel)
  const tracing = tracePercent ? (await import('../server/tracing.ts')).startTracing(tracePercent / 100) : undefined
  const server = await startServer({ ...flags, hooks, log, trace: tracing?.trace })
  snapshotOnSignal(tmpdir(), log)
  server.metrics.watchProcess()
  closeWithGrace(
    { delay: (DRAIN_SECONDS + 2) * 1000, logger: false, skip: [SNAPSHOT_SIGNAL] },
    async ({ signal, err }) => {
      if (err) log.fatal({ error: withoutMessage(err) }, 'crashed')
      else log.info({ signal }, 'draining')
      await server.close()
      await tracing?.stop()
    },
  )
  const { origin, healthOrigin } = server
  log.info({ url: origin, healthUrl: healthOrigin, hooks: hooks.map((hook) => hook.name) }, 'listening')
  // Only a person runs it without a certificate. Elsewhere, the output stays pure JSON.
  if (!flags.tlsCert && hooks[0]) {
    console.log(`\nServing ${origin} with a throwaway certificate. Try:\n\n${renderCurl(hooks[0], server)}\n`)
  }
}
