import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { needsCluster, STRATEGIES, startCluster } from '../support/cluster.ts'
import { blocksOf, filesOf } from '../support/manual.ts'
import { CLI, needs, ROOT, run, until } from '../support/programs.ts'

const PAGE = 'docs/tutorial.md'
const Website = { apiVersion: 'example.com/v1', kind: 'Website', plural: 'websites', namespaced: true }
const Deployment = { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true }
const ref = { name: 'docs', namespace: 'default' }
const [renderIt, checkIt, runIt] = blocksOf(PAGE, 'sh') as [string, string, string]

const folder = mkdtempSync(join(tmpdir(), 'leasehold-tutorial-'))
t.teardown(() => rmSync(folder, { recursive: true }))
for (const [name, text] of Object.entries(filesOf(PAGE))) writeFileSync(join(folder, name), text)
const shell = (script: string, flags = '', env = {}) => {
  const command = `leasehold() { "${process.execPath}" "${CLI}" "$@" ${flags}; }`
  return run('bash', ['-eo', 'pipefail', '-c', `${command}\n${script}`], { cwd: folder, env: { HOME: folder, ...env } })
}

t.test('the hook renders with no node_modules beside it, and passes its check', async (t) => {
  t.match(await shell(renderIt), { code: 0, stdout: /kind: Deployment.*replicas: 2.*kind: Service/s })
  mkdirSync(join(folder, 'node_modules'))
  symlinkSync(ROOT, join(folder, 'node_modules/leasehold'))
  t.match(await shell(checkIt), { code: 0 })
  rmSync(join(folder, 'node_modules'), { recursive: true })
})

for (const strategy of STRATEGIES) {
  t.test(`it runs on a real Metacontroller under ${strategy}`, needsCluster(), async (t) => {
    const cluster = await startCluster({ strategy, serve: [CLI, 'serve', '--hook', join(folder, 'website.mjs')] })
    t.teardown(cluster.stop)
    // A person is slower than a new CRD or controller. A script has to try again.
    for (const line of runIt.trim().split('\n')) {
      const succeeds = async () => {
        const { code, stderr } = await shell(line, `--url ${cluster.url}`, { KUBECONFIG: cluster.kubeconfig })
        return code === 0 || Promise.reject(new Error(stderr))
      }
      await t.resolves(until(line, succeeds), line)
    }
    await cluster.reaches(Website, ref, 'Starting')
    const ready = async () => {
      const { items } = await cluster.client.request<any>({ path: '/api/v1/namespaces/default/pods' })
      return items.length === 2 && Promise.all(items.map(({ metadata }) => cluster.markReady(metadata)))
    }
    await until('both pods', ready)
    await cluster.reaches(Website, ref)
    t.same(await cluster.writesDuringResyncs({ name: 'website', parent: Website } as any, ref, 3), [])
    await cluster.client.delete(Deployment, ref)
    await t.resolves(until('the Deployment to come back', () => cluster.client.find(Deployment, ref)))
  })
}

t.test('its kustomization gives the hook server the file', needs('kubectl'), async (t) => {
  symlinkSync(ROOT, join(folder, 'leasehold'))
  const { stdout, stderr } = await run('kubectl', ['kustomize', folder])
  t.match(stdout, /--hook=\/own\/website\.mjs.*configMap:\s+name: website-hook-\w+/s, stderr)
})
