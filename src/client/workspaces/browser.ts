import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import open from 'open'
import { forwardingPage } from './editor-proxy.ts'
import { KNOWS_PEERS } from './local-peer.ts'

/** A page that leads to the link, and that only this user can read. */
async function privatePage(link: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  const file = join(folder, 'editor.html')
  writeFileSync(file, forwardingPage(link), { mode: 0o600 })
  if (process.platform !== 'linux') return file
  // Under WSL the browser knows the file by a Windows path. A container there has no wslpath, and its own browser.
  return promisify(execFile)('wslpath', ['-w', file]).then(
    ({ stdout }) => stdout.trim(),
    () => file,
  )
}

/**
 * Other users can read a program's arguments, so the link is one only where the gate knows who connects. There it
 * must be: a sandboxed browser could not read our file.
 */
export async function openBrowser(link: string, knowsPeers = KNOWS_PEERS): Promise<void> {
  await once(await open(knowsPeers ? link : await privatePage(link)), 'spawn')
}
