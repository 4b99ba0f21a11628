import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import t from 'tap'
import { openBrowser } from '../../src/client/workspaces/browser.ts'
import { KNOWS_PEERS } from '../../src/client/workspaces/local-peer.ts'
import { projectFolder } from '../support/projects.ts'

const LINK = 'http://127.0.0.1:1/.leasehold/s3cret'
const skip = !KNOWS_PEERS && 'needs Linux, where BROWSER names the program'

t.test('the link is an argument only where the gate knows who connects', { skip }, async (t) => {
  const folder = projectFolder(t)
  const record = join(folder, 'arguments')
  const program = (name: string, script: string) =>
    writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  program('browser', `printf %s "$*" >'${record}.new' && mv '${record}.new' '${record}'`)
  // With no desktop, xdg-open turns to BROWSER.
  for (const name of Object.keys(process.env)) {
    if (/DISPLAY|DESKTOP|SESSION|^XDG_|^KDE_|^GNOME_/.test(name)) delete process.env[name]
  }
  Object.assign(process.env, {
    BROWSER: join(folder, 'browser'),
    XDG_CURRENT_DESKTOP: 'X-Generic',
    PATH: `${folder}:${process.env.PATH}`,
  })
  const argumentsGiven = async (knowsPeers: boolean) => {
    rmSync(record, { force: true })
    await openBrowser(LINK, knowsPeers)
    while (!existsSync(record)) await setTimeout(20)
    return readFileSync(record, 'utf8')
  }

  t.equal(await argumentsGiven(true), LINK)
  const page = await argumentsGiven(false)
  t.notMatch(page, 's3cret')
  t.match(readFileSync(page, 'utf8'), `url=${LINK}"`)
  t.same([statSync(page).mode & 0o777, statSync(dirname(page)).mode & 0o777], [0o600, 0o700])
  program('wslpath', 'echo "windows:$1:$2"')
  t.match(await argumentsGiven(false), /^windows:-w:\/.*editor\.html$/, 'under WSL, by the path that Windows knows')
})
