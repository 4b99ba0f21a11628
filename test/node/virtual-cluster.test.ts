import { realpathSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join, relative } from 'node:path'
import t from 'tap'
import { SYNCED_LABEL, VirtualClusterClass } from '../../hooks/virtual-cluster/index.ts'
import { LocalCluster, localClusterMissing } from '../support/local-cluster.ts'
import { busybox, standIn } from '../support/local-cluster-images.ts'
import { CLI, findProgram, needs, ROOT } from '../support/programs.ts'
import { container, OWNER, object, pod, tenant, tier, user } from '../support/tenants.ts'
import { virtualCluster } from '../support/virtual-clusters.ts'

// `vcluster` is the server, ./cmd/vcluster of vCluster 0.36, and not its command line. It and `kine` must be static.
const options = { skip: localClusterMissing() || needs('vcluster', 'kine').skip, timeout: 1_800_000 }
const SHELL = 'localhost/shell:1'
const LEAVER = 'leaver@example.com'
const SLOW = 600

/** Loads stand-ins under the names that the shipped class has, so that the class is tested as it is. */
async function loadImages(cluster: LocalCluster) {
  const { spec } = VirtualClusterClass.read(VirtualClusterClass.shipped[0])
  const release: any = spec.versions.find(({ version }) => version === '1.34')
  const from = await busybox(cluster)
  const at = (folder: string, ...names: string[]) =>
    Object.fromEntries(names.map((name) => [`${folder}/${name}`, realpathSync(findProgram(name) as string)]))
  const overlay = await cluster.kubectl('kustomize', 'manifests/overlays/bundled')
  const recipes = {
    [/image: (\S*\/metacontroller:\S+)/.exec(overlay)?.[1] as string]: { programs: at('/usr/bin', 'metacontroller') },
    // The install's own test builds the Dockerfile.
    [spec.leaseholdImage]: {
      programs: { '/nodejs/bin/node': process.env.LEASEHOLD_TEST_NODE ?? process.execPath },
      copies: { '/app/dist': join(ROOT, 'dist'), '/app/package.json': join(ROOT, 'package.json') },
      lines: ['USER 65532:65532', 'ENTRYPOINT ["/nodejs/bin/node", "/app/dist/leasehold.js"]'],
    },
    [spec.vclusterImage]: {
      // `env` brings the dynamic loader, which some builds of Kubernetes name.
      programs: at('/bin', 'env'),
      copies: at('', 'vcluster'),
      lines: ['ENTRYPOINT ["/vcluster", "start"]'],
    },
    [release.image]: { from, copies: at('/kubernetes', 'kube-apiserver', 'kube-controller-manager', 'kine') },
    [release.dnsImage]: { copies: at('', 'coredns'), lines: ['ENTRYPOINT ["/coredns"]'] },
  }
  for (const [name, recipe] of Object.entries(recipes))
    await cluster.load(await standIn(cluster, 'vcluster-part', recipe), name)
  for (const name of [SHELL, spec.shellImage]) await cluster.load(from, name)
}

const widgets = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, {
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
})

function shellPod(name: string, spec: object = {}, main: object = {}) {
  const shell = { image: SHELL, command: ['sleep', '1d'], securityContext: { runAsUser: 1000 }, ...main }
  const made = pod('default', { terminationGracePeriodSeconds: 1, ...spec }, shell, { name })
  made.spec.securityContext.fsGroup = 1000
  return made
}

function workloads() {
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } }
  const volumes = [{ name: 'notes', persistentVolumeClaim: { claimName: 'notes' } }]
  const writer = { volumeMounts: [{ name: 'notes', mountPath: '/notes' }], resources: { requests: { cpu: '77m' } } }
  const labels = { app: 'web' }
  const server = shellPod('web', {}, { command: ['sh', '-c', 'echo hello >/tmp/index.html; httpd -f -p 8080 -h /tmp'] })
  const named = (apiVersion: string, kind: string, name: string, spec: object) =>
    object(apiVersion, kind, 'default', { metadata: { name }, spec })
  return [
    widgets,
    named('v1', 'PersistentVolumeClaim', 'notes', claim),
    shellPod('bare', { volumes, nodeSelector: { pool: 'elsewhere' } }, writer),
    named('v1', 'Service', 'web', { selector: labels, ports: [{ port: 80, targetPort: 8080 }] }),
    named('apps/v1', 'StatefulSet', 'web', {
      serviceName: 'web',
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: server.spec },
    }),
    named('batch/v1', 'Job', 'once', {
      template: { spec: shellPod('once', { restartPolicy: 'Never' }, { command: ['true'] }).spec },
    }),
  ]
}

t.test('real vCluster under the default rules', options, async (t) => {
  const cluster = await LocalCluster.start(t)
  await loadImages(cluster)
  const component = relative(join(cluster.dir, 'install'), join(ROOT, 'manifests/components/virtual-cluster'))
  await cluster.install({ components: [component] })
  await cluster.kubectl('label', 'nodes', '--all', 'pool=batch')
  const members = (...names: string[]) => tenant('team', { tier: 'clusters', members: names.map((name) => user(name)) })
  await cluster.apply(
    object('node.k8s.io/v1', 'RuntimeClass', undefined, { metadata: { name: 'sandbox' }, handler: 'runc' }),
    tier('clusters', { virtualClusters: 2, rules: { runtimeClasses: ['sandbox'], tolerations: ['pool'] } }),
    members(OWNER, LEAVER),
  )
  for (const name of ['a', 'b', 'c']) await cluster.addVolume(name)
  await cluster.kubectl('wait', '--for=condition=Ready', 'tenant/team', '--timeout=180s')

  const leasehold = (args: string[], who = OWNER) =>
    cluster.run([process.execPath, CLI, ...args, '-n', 'team', '--as', who])
  const vcluster = (...args: string[]) => leasehold(['vcluster', ...args, `--timeout=${SLOW}s`])
  async function connected(who = OWNER) {
    const file = join(cluster.dir, `${who}.kubeconfig`)
    const text = await leasehold(['vcluster', 'connect', 'dev', `--timeout=${SLOW}s`], who)
    await writeFile(file, text)
    return Object.assign(
      (args: string, input?: string) => cluster.run(['sh', '-c', `kubectl --kubeconfig '${file}' ${args}`], input),
      { text },
    )
  }
  const copies = async () => (await cluster.get('-n', 'team', 'pods', '-l', SYNCED_LABEL)).items
  const used = async () => (await cluster.get('-n', 'team', 'quota/leasehold')).status.used
  const nodePool = { nodeSelector: { pool: 'batch' }, tolerations: ['pool=batch:NoSchedule'] }
  const wanted = JSON.stringify(virtualCluster('team', { nodePool, runtimeClassName: 'sandbox' }))
  const apply = () =>
    cluster.until('the quota', () => cluster.run(['kubectl', '--as', OWNER, 'apply', '-f', '-'], wanted))

  await apply()
  let inner = await connected()
  const eventually = (args: string) => cluster.until(args, () => inner(args), SLOW)
  async function findsEverything(t: any) {
    t.match(await eventually('get widget/kept -o name'), 'widget.example.com/kept')
    t.equal(await eventually('exec bare -- cat /notes/file'), 'written\n')
    // A static BusyBox resolves names only in nslookup.
    const lookup = await eventually('exec bare -- nslookup -type=a web.default.svc.cluster.local')
    t.equal(
      await eventually(`exec bare -- timeout 5 wget -qO- http://${/Address: (\S+)/.exec(lookup)?.[1]}`),
      'hello\n',
    )
  }

  await t.test('a CRD and pods, which run on the host under the Tier', async (t) => {
    t.notMatch(inner.text, /client-key|token/, 'the kubeconfig holds no key')
    await eventually('get serviceaccount/default')
    await inner('apply -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: workloads() }))
    const widget = JSON.stringify(object('example.com/v1', 'Widget', 'default', { metadata: { name: 'kept' } }))
    await cluster.until('the CRD', () => inner('apply -f -', widget))
    await eventually('wait --for=condition=Complete job/once --timeout=10s')
    await eventually(`exec bare -- sh -c 'echo written | tee /notes/file'`)
    await findsEverything(t)
    const pods = await copies()
    t.same(pods.map(({ metadata }) => metadata.name.split('-')[0]).sort(), ['bare', 'coredns', 'once', 'web'])
    for (const { metadata, spec } of pods) {
      t.match(spec, { nodeSelector: { pool: 'batch' }, runtimeClassName: 'sandbox' }, metadata.name)
      t.ok(spec.tolerations.some(({ key }) => key === 'pool'))
      t.notMatch(JSON.stringify(metadata.annotations), /eyJ/, 'viewers can read no token')
    }
    // The control plane 210m, DNS 20m, bare 77m, and web the Tier's default of 100m.
    await t.resolves(
      cluster.until('the quota', async () => (await used())['requests.cpu'] === '407m'),
      'the quota counts them',
    )
  })

  await t.test('what the Tier refuses never reaches a node', async (t) => {
    const greedy = shellPod('greedy', {}, { resources: { requests: { cpu: '64' } } })
    const privileged = object('v1', 'Pod', 'default', {
      metadata: { name: 'root' },
      spec: { containers: [container({ image: SHELL })] },
    })
    const pinned = shellPod('pinned', { nodeName: (await cluster.get('nodes')).items[0].metadata.name })
    for (const [made, refusal] of [
      [greedy, /exceeded quota/],
      [privileged, /violates PodSecurity/],
      [pinned, /rule nodeName/],
    ] as const) {
      await inner('apply -f -', JSON.stringify(made))
      t.match(
        await eventually(`get events --field-selector involvedObject.name=${made.metadata.name},reason=SyncError`),
        refusal,
      )
      await inner(`delete pod ${made.metadata.name} --force`)
    }
  })

  await t.test('pause, resume, and find it all again', async (t) => {
    await vcluster('pause', 'dev')
    t.same((await cluster.get('-n', 'team', 'pods')).items, [])
    await t.rejects(inner('get pods'), /is paused/)
    await vcluster('resume', 'dev')
    await findsEverything(t)
  })

  await t.test('access ends with membership, and keys can be rotated', async (t) => {
    const leaver = await connected(LEAVER)
    t.match(await leaver('get widgets'), 'kept')
    const { instance } = (await cluster.get('-n', 'team', 'virtualcluster/dev')).status
    const { data } = await cluster.get('-n', 'team', `secret/vc-${instance}`)
    const hoard = join(cluster.dir, 'hoarded.kubeconfig')
    await writeFile(hoard, Buffer.from(data.config, 'base64'))
    const withKeptKey = ({ text }: typeof inner) =>
      cluster.kubectl(
        '--kubeconfig',
        hoard,
        '--server',
        /https:\S+/.exec(text)?.[0] as string,
        '--insecure-skip-tls-verify',
        'get',
        'widgets',
      )
    t.match(await withKeptKey(leaver), 'kept')
    await cluster.apply(members(OWNER))
    await cluster.until('the revocation', () =>
      leaver('get widgets').then(
        () => false,
        (error) => /forbidden/.test(error.message),
      ),
    )
    await t.rejects(withKeptKey(leaver), 'a key that they kept has no way in')

    await vcluster('rotate-keys', 'dev', '--yes')
    await t.rejects(inner('get pods'), /has other keys/)
    inner = await connected()
    await findsEverything(t)
    await t.rejects(withKeptKey(inner), /logged in|Unauthorized|credentials/, 'nor is it accepted any more')
  })

  await t.test('a namesake starts empty, and a restore brings the old one back', async (t) => {
    await vcluster('delete', 'dev')
    t.match(await leasehold(['retained', 'list']), /team\/notes-x-default.*\n.*VirtualCluster deleted/)
    await apply()
    inner = await connected()
    await eventually('wait -n kube-system --for=condition=Available deployment/coredns --timeout=10s')
    t.equal(await inner('get crds,pods,pvc -o name'), '')
    await vcluster('restore', 'dev')
    inner = await connected()
    await findsEverything(t)
    const run = [process.execPath, CLI, 'vcluster', 'connect', 'dev', '-n', 'team', '--', 'kubectl', 'get', 'widgets']
    t.match(await cluster.run(run), 'kept')
    await vcluster('delete', 'dev', '--purge', '--yes')
    t.match(
      await leasehold(['retained', 'list', '-o', 'name']),
      /^team\/vc-dev-\w+\n$/,
      "only the namesake's claim is left",
    )
  })
})
