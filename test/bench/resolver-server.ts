import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { addonRequest, pigeonholes } from '../support/catalogues.ts'
import { Caller } from '../support/hook-server.ts'
import { CLI, daemon, freePort, ROOT, until } from '../support/programs.ts'

const SYNCS = 200

/** How long a Tenant's sync takes on the built server, alone and while a hopeless Addon is synced without a pause. */
export async function sideBySide() {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-resolver-'))
  const port = await freePort()
  const server = daemon(process.execPath, [CLI, 'serve', '--port', String(port)], join(folder, 'server.log'))
  const connect = () =>
    until('the hook server', async () => {
      const caller = new Caller(`https://127.0.0.1:${port}`)
      return (await caller.get('/healthz')) && caller
    })
  const [tenants, addons] = [await connect(), await connect()]
  const tenant = readFileSync(join(ROOT, 'test/fixtures/hook-requests/tenant-sync-settled.json'), 'utf8')
  async function measure(label: string) {
    const times: number[] = []
    while (times.length < SYNCS) {
      const start = performance.now()
      const { status } = await tenants.post('/tenant/sync', tenant)
      if (status !== 200) throw new Error(`a Tenant's sync got ${status}`)
      times.push(performance.now() - start)
    }
    const at = (share: number) => times.sort((a, b) => a - b)[Math.ceil(share * SYNCS) - 1]?.toFixed(1)
    console.log(`| ${label} | ${at(0.5)} | ${at(0.99)} | ${at(1)} |`)
  }
  try {
    console.log("\n| A Tenant's sync, in ms | Median | 99th percentile | Slowest |\n| --- | --- | --- | --- |")
    await measure('alone')
    const hopeless = JSON.stringify(addonRequest(pigeonholes(12), 'p0'))
    const reasons: string[] = []
    let going = true
    const load = (async () => {
      while (going) reasons.push((await addons.post('/cluster-addon/sync', hopeless)).json.status.conditions[0].reason)
    })()
    await measure('beside a hopeless add-on')
    going = false
    await load
    console.log(`The add-on was synced ${reasons.length} times meanwhile: ${[...new Set(reasons)]}`)
  } finally {
    for (const caller of [tenants, addons]) caller.session.destroy()
    await server.stop()
    rmSync(folder, { recursive: true })
  }
}
