import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import t from 'tap'
import { CONTROL_PLANE } from '../support/control-plane.ts'
import { DOMAIN, type ProviderFiles, prepareProvider } from '../support/gateway.ts'
import { repository } from '../support/git-repositories.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { buildOurImage, nodeWithNpm } from '../support/local-cluster-images.ts'
import { findProgram, needs, ROOT } from '../support/programs.ts'
import { debian, STOCK_IMAGE, workspaceImagesMissing } from '../support/workspace-images.ts'
import { GIT_HOST, installWithWorkspaces, type Rig, startRig } from '../support/workspace-rig.ts'
import { API_VERSION } from '../support/workspaces.ts'
import { journey, PEOPLE } from './gateway-journey.ts'

const skip = localClusterMissing() || workspaceImagesMissing() || needs('git', 'openssl', 'chromium').skip

const DEVFILE = `schemaVersion: 2.2.2
attributes:
  leasehold.dev/settings: {files.autoSave: "off", workbench.startupEditor: none}
components:
  - name: tools
    container:
      image: ${STOCK_IMAGE}
      endpoints: [{name: web, targetPort: 8080}]
commands:
  - id: serve
    exec: {component: tools, commandLine: busybox httpd -p 127.0.0.1:8080}
events:
  postStart: [serve]
`

/** The local cluster takes its programs from BIN_DIR, so that is where the API server gets one more flag. */
function trustProvider(provider: ProviderFiles): void {
  const bin = provider.path('bin')
  mkdirSync(bin)
  for (const name of CONTROL_PLANE.filter((each) => each !== 'kube-apiserver'))
    symlinkSync(findProgram(name), join(bin, name))
  const wrapper = `#!/bin/sh\nexec ${findProgram('kube-apiserver')} ${provider.apiServerFlag} "$@"\n`
  writeFileSync(join(bin, 'kube-apiserver'), wrapper, { mode: 0o755 })
  process.env.BIN_DIR = bin
}

/** As docs/gateway.md says. There is no ingress controller here, so the gateway serves HTTPS itself. */
async function installGateway({ cluster }: Rig, provider: ProviderFiles): Promise<string> {
  const bases = { 'docker.io/library/node:24-bookworm-slim': await nodeWithNpm(cluster, await debian(cluster)) }
  await buildOurImage(cluster, 'localhost/leasehold-gateway:0.1.0', { target: 'gateway', bases })
  const patch = JSON.stringify({ spec: { gateway: { publicKeys: [provider.publicKey] } } })
  const { spec } = JSON.parse(
    await cluster.kubectl('patch', 'workspaceclass', 'default', '--type=merge', '-p', patch, '-o', 'json'),
  )
  const ours = { name: 'leasehold-gateway', namespace: 'leasehold-system' }
  const literals = [
    `LEASEHOLD_DOMAIN=${DOMAIN}`,
    `LEASEHOLD_OIDC_ISSUER=${provider.issuer}`,
    'LEASEHOLD_OIDC_CLIENT_ID=leasehold',
    `LEASEHOLD_GIT_HOSTS=${GIT_HOST}`,
    'LEASEHOLD_TLS_CERT=/secret/tls.crt',
    'LEASEHOLD_TLS_KEY=/secret/tls.key',
    'NODE_EXTRA_CA_CERTS=/secret/tls.crt',
  ]
  const [newName, newTag] = spec.trust.image.split(':')
  const kustomization = {
    components: ['', 'ingress', 'trust'].map((part) =>
      relative(provider.folder, join(ROOT, 'manifests/components/gateway', part)),
    ),
    configMapGenerator: [{ ...ours, literals }],
    secretGenerator: [{ ...ours, files: ['keys.pem', 'client-secret', 'tls.crt', 'tls.key'] }],
    images: [{ name: 'localhost/class-trust', newName, newTag }],
  }
  provider.write('kustomization.yaml', JSON.stringify(kustomization))
  await cluster.kubectl('apply', '-k', provider.folder)
  await cluster.until('the gateway', () =>
    cluster.kubectl('rollout', 'status', '-n', ours.namespace, `deployment/${ours.name}`, '--timeout=10s'),
  )
  return (await cluster.get('-n', ours.namespace, 'service', ours.name)).spec.clusterIP
}

t.test('the gateway, with a browser on a real node', { skip, timeout: 1_700_000 }, async (t) => {
  const provider = await prepareProvider('10.244.0.1', PEOPLE)
  t.teardown(provider.remove)
  trustProvider(provider)
  const cluster = await LocalCluster.start(t)
  await installWithWorkspaces(cluster)
  const rig = await startRig(cluster)
  await rig.serve(process.execPath, ...provider.command)
  await cluster.apply({
    apiVersion: API_VERSION,
    kind: 'Tier',
    metadata: { name: 'people' },
    spec: { personal: { groups: ['oidc:developers'] } },
  })
  const address = await installGateway(rig, provider)
  repository(join(rig.gitFolder, 'team/app.git'), { 'index.html': 'Hello', 'devfile.yaml': DEVFILE })
  for (const name of ['one', 'two', 'three']) await rig.addVolume(name)
  await journey(t, rig, provider, address)
})
