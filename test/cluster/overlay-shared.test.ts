import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { tenantHook } from '../../hooks/tenant/index.ts'
import { needsCluster, startCluster } from '../support/cluster.ts'
import { authority, issue, type Pair, serveForTest } from '../support/hook-server.ts'
import { overlay, tlsSecret } from '../support/overlays.ts'
import { until } from '../support/programs.ts'

const SERVICE = 'leasehold.leasehold-system.svc'
const Tenant = tenantHook.parent
const tenant = (name: string) => ({ apiVersion: Tenant.apiVersion, kind: 'Tenant', metadata: { name }, spec: {} })

/** What Metacontroller's own manifests give it, and ours do not. */
const readsSecrets = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'reads-secrets', labels: { 'leasehold.dev/aggregate-to-controller': 'true' } },
  rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch'] }],
}

t.test(
  "the shared overlay's controllers call with a client certificate, across renewals",
  needsCluster(),
  async (t) => {
    const dir = t.testdir()
    const files = { tlsCert: join(dir, 'tls.crt'), tlsKey: join(dir, 'tls.key'), clientCa: join(dir, 'ca.crt') }
    const serveUnder = async (ca: Pair) => {
      const { cert, key } = await issue(ca, SERVICE, 'serverAuth')
      writeFileSync(files.tlsCert, cert)
      writeFileSync(files.tlsKey, key)
      writeFileSync(files.clientCa, ca.cert)
    }
    const clientSecret = async (ca: Pair, signer = ca) =>
      tlsSecret('leasehold-client', await issue(signer, 'metacontroller', 'clientAuth'), ca)
    const ca = await authority('leasehold-ca')
    await serveUnder(ca)
    const { server, logs } = await serveForTest(t, { ...files, hooks, now: () => new Date() })

    // There is no cluster DNS here, so our address stands in for the Service's name.
    const controllers = (await overlay('shared')).filter(({ kind }) => kind === 'CompositeController')
    const placed = JSON.parse(JSON.stringify(controllers).replaceAll(SERVICE, new URL(server.origin).host))
    const secret = await clientSecret(ca)
    const cluster = await startCluster({
      strategy: 'dynamic-apply',
      customize: (all) => [
        ...all.filter(({ kind }) => kind !== 'CompositeController'),
        readsSecrets,
        secret,
        ...placed,
      ],
    })
    t.teardown(cluster.stop)
    await cluster.server.stop()

    await cluster.apply(tenant('first'))
    await t.resolves(cluster.reaches(Tenant, { name: 'first' }))

    const renewed = await authority('leasehold-ca', ca)
    await serveUnder(renewed)
    await until('a reload', () => logs.some((line) => line.msg === 'reloaded'))
    await cluster.apply(await clientSecret(renewed), tenant('second'))
    await t.resolves(
      cluster.reaches(Tenant, { name: 'second' }),
      'its old copies still work after all three are renewed',
    )

    await cluster.controller.stop()
    await cluster.apply(await clientSecret(renewed, await authority('leasehold-ca')), tenant('third'))
    cluster.controller.start()
    const events = ['get', 'events', '-A', '--field-selector=involvedObject.name=third']
    await until('a refused call', async () => /http error/.test((await cluster.kubectl(events)).stdout))
    t.equal((await cluster.kubectl(['get', 'namespace', 'third'])).code, 1, "another CA's client is not served")
  },
)
