import t from 'tap'
import { rendered } from '../support/workspace-hook.ts'
import { tools } from '../support/workspaces.ts'

t.test('overrides reach no Secret, Service or injector', async (t) => {
  const metadata = { labels: { app: 'smuggled' }, annotations: { 'k8s.v1.cni.cncf.io/networks': 'smuggled' } }
  const envFrom = [{ secretRef: { name: 'smuggled' } }]
  const { pod, status, reason } = rendered({
    attributes: { 'pod-overrides': { metadata } },
    components: [tools({}, { 'pod-overrides': { metadata }, 'container-overrides': { envFrom } })],
  })
  t.equal(reason, 'Running')
  t.notMatch(JSON.stringify(pod), 'smuggled')
  t.same(
    status.warnings.map((warning: string) => warning.split(' is ignored')[0]),
    [
      'attributes.pod-overrides.metadata',
      'components[0].attributes.pod-overrides.metadata',
      'components[0].attributes.container-overrides.envFrom',
    ],
  )
})
