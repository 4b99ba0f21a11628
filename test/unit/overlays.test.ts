import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import packageJson from '../../package.json' with { type: 'json' }
import { CANARY_ROLE } from '../../src/client/register.ts'
import { kindsOf } from '../../src/manifests/crd.ts'
import { overlay } from '../support/overlays.ts'
import { needs } from '../support/programs.ts'

const optional = hooks.filter(({ behaviour }) => behaviour.optional && !behaviour.partOf)
const ofKind = (objects: any[], kind: string) => objects.filter((object) => object.kind === kind)

function containersOf(objects: any[]) {
  const { initContainers = [], containers, ...pod } = ofKind(objects, 'Deployment')[0].spec.template.spec
  return { pod, all: [...initContainers, ...containers] }
}

t.test('bundled: each container mounts only what it needs', needs('kubectl'), async (t) => {
  const { pod, all } = containersOf(await overlay('bundled'))
  const mounting = (volume: string) =>
    all.filter(({ volumeMounts }) => volumeMounts.some(({ name }: any) => name === volume)).map(({ name }) => name)
  t.equal(pod.automountServiceAccountToken, false)
  t.same(mounting('token'), ['register', 'metacontroller'])
  t.same(mounting('key'), ['certificate', 'hooks'])
})

t.test(
  'bundled: a restarted Metacontroller is stopped again before it can claim the lease',
  needs('kubectl'),
  async (t) => {
    const { livenessProbe: probe } = containersOf(await overlay('bundled')).all.at(-1)
    const LEASE_SECONDS = 15
    t.ok(probe.periodSeconds * probe.failureThreshold + probe.terminationGracePeriodSeconds < LEASE_SECONDS)
  },
)

t.test("shared: every hook's calls go to the Service, with a client certificate", needs('kubectl'), async (t) => {
  const objects = await overlay(
    'shared',
    optional.map(({ name }) => name),
  )
  const { name, namespace } = ofKind(objects, 'Service')[0].metadata
  const host = `${name}.${namespace}.svc`
  for (const hook of hooks) {
    const { spec } = ofKind(objects, 'CompositeController').find(({ metadata }) => metadata.name === hook.installName)
    for (const [phase, { webhook }] of Object.entries<any>(spec.hooks)) {
      t.equal(webhook.url, `https://${host}/${hook.name}/${phase}`)
    }
    t.match(spec.endpointConfigs, [{ host, clientTLS: { secretRef: { namespace } } }])
  }
  const groups = ofKind(objects, 'CustomResourceDefinition').map(({ spec }) => spec.group)
  t.same([...new Set(groups)], ['leasehold.dev'], "the cluster's own Metacontroller CRDs are left alone")
})

t.test('both overlays name the image of this version', needs('kubectl'), async (t) => {
  for (const name of ['bundled', 'shared'] as const) {
    const ours = containersOf(await overlay(name)).all.filter((container) => container.name !== 'metacontroller')
    t.same([...new Set(ours.map(({ image }) => image))], [`localhost/leasehold:${packageJson.version}`])
  }
})

t.test('an optional hook is installed only with its component', needs('kubectl'), async (t) => {
  t.not(optional.length, 0)
  for (const { name, installName, parent } of optional) {
    const traces = (objects: any[]) =>
      objects
        .filter(({ kind }) => /^(CompositeController|ClusterRole|CustomResourceDefinition)$/.test(kind))
        .map(({ metadata }) => metadata.name)
        .filter((found) => found.startsWith(installName) || found.startsWith(`${parent.plural}.`))
    t.same([traces(await overlay('bundled')), traces(await overlay('shared'))], [[], []])
    const enabled = await overlay('bundled', [name])
    t.ok(traces(enabled).includes(`${installName}-controller`))
    const [register] = containersOf(enabled).all
    t.same([register.name, register.args.at(-1)], ['register', `--with=${name}`])
  }
})

t.test('bundled: no object needs a CRD, so one apply is enough with any components', needs('kubectl'), async (t) => {
  const objects = await overlay(
    'bundled',
    optional.map(({ name }) => name),
  )
  t.same(
    objects.filter(({ apiVersion }) => /^(leasehold\.dev|metacontroller)/.test(apiVersion)),
    [],
  )
  const { rules } = ofKind(objects, 'ClusterRole').find(({ metadata }) => metadata.name === 'leasehold-register')
  const defaults = hooks.flatMap((hook) => kindsOf(hook, hooks)).filter(({ shipped }) => shipped.length > 0)
  t.same(
    rules.at(-1).resources,
    defaults.map(({ plural }) => plural),
    'and the pod may make every default',
  )
})

t.test("a canary's pods are not taken for the stable ones", needs('kubectl'), async (t) => {
  for (const name of ['canary', 'shared-canary'] as const) {
    const objects = await overlay(name)
    const [{ metadata, spec }] = ofKind(objects, 'Deployment')
    const selectors = [spec.selector.matchLabels, ...ofKind(objects, 'Service').map((service) => service.spec.selector)]
    t.equal(metadata.name, 'leasehold-canary')
    for (const selector of selectors) t.equal(selector['app.kubernetes.io/instance'], 'canary')
    t.equal(ofKind(objects, 'ClusterRole')[0].metadata.name, CANARY_ROLE)
  }
})
