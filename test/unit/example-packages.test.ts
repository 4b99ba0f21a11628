import t from 'tap'
import { resolveAddon } from '../../hooks/addon/index.ts'
import { checkUpgrade } from '../../src/client/addons/upgrade-check.ts'
import { examplePackages } from '../support/example-packages.ts'

const packages = await examplePackages()
const wanting = (name: string, kind = 'Addon', spec = {}, installed?: object): any => ({
  kind,
  metadata: { name, namespace: kind === 'Addon' ? 'shop' : undefined },
  spec: { package: name, ...spec },
  status: { installed },
})

t.test('every example resolves, the database once its operator is installed', async (t) => {
  const operator = packages.find(({ metadata }) => metadata.name === 'cloudnative-pg')?.spec.versions[0]
  const clusterAddons = [wanting('cloudnative-pg', 'ClusterAddon', {}, operator)]
  t.equal(packages.length, 6)
  for (const { metadata, spec } of packages) {
    const addon = wanting(metadata.name, spec.scope === 'Cluster' ? 'ClusterAddon' : 'Addon')
    t.match(resolveAddon({ addon, packages, addons: [], clusterAddons, kubeVersion: '1.34.3' }), { solved: true })
  }
  t.match(resolveAddon({ addon: wanting('postgres'), packages, addons: [], clusterAddons: [] }), {
    message: /but cloudnative-pg needs an administrator's ClusterAddon/,
  })
})

t.test('the upgrade check names what blocks, and the way forward', async (t) => {
  const old = { version: '1.0.0', kubeVersion: '<1.35' }
  const verdict = (versions: object[], spec = {}, installed: object = old) => {
    const offered: any = { metadata: { name: 'app' }, spec: { scope: 'Namespace', versions } }
    const addons = [wanting('app', 'Addon', spec, installed)]
    const [found] = checkUpgrade({ packages: [offered], addons, clusterAddons: [], from: '1.34.3', to: '1.35.0' })
    return [found?.verdict, found?.advice].filter(Boolean).join(': ')
  }
  const newer = (kubeVersion: string) => ({ version: '2.0.0', kubeVersion })
  t.equal(verdict([old, newer('>=1.34')]), 'blocks: upgrade it to 2.0.0 first')
  t.equal(verdict([old, newer('>=1.34')], { version: '^1' }), 'blocks: widen spec.version (^1) to take 2.0.0 first')
  t.match(verdict([old, newer('>=1.35')]), 'blocks: no version supports both 1.34.3 and 1.35.0')
  t.match(verdict([old]), /^blocks: .*app 1.0.0 supports Kubernetes <1.35, not 1.35.0/)
  t.equal(verdict([{ ...old, kubeVersion: '<1.36' }]), 'ready', 'the catalogue knows better by now')
  t.equal(verdict([], {}, { version: '1.0.0' }), 'unknown: it gives no kubeVersion')
  t.match(
    verdict([{ ...old, kubeVersion: '*', needs: ['resource.k8s.io/v1beta1/ResourceClaim'] }]),
    /^unknown: check that/,
  )
})
