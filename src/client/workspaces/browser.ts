import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import open from 'open'
import { forwardingPage } from './editor-proxy.ts'

/**
 * Other users can read a program's arguments. On Linux the gate knows who connects, and a sandboxed browser could not
 * read our file. Elsewhere the link goes through a file that only this user can read.
 */
export async function openBrowser(link: string): Promise<void> {
  if (process.platform === 'linux') return void (await once(await open(link), 'spawn'))
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  writeFileSync(join(folder, 'editor.html'), forwardingPage(link), { mode: 0o600 })
  await open(join(folder, 'editor.html'))
}
