import t from 'tap'
import { accessOf } from '../../hooks/workspace/index.ts'
import { envOf, named, rendered } from '../support/workspace-hook.ts'
import { gitProject, tools } from '../support/workspaces.ts'

const sizes = [
  { name: 'small', resources: { requests: { cpu: '250m', memory: '1Gi' }, limits: { memory: '2Gi' } } },
  { name: 'big', resources: { requests: { cpu: 4, memory: '8Gi' }, limits: { memory: '8Gi' } } },
  {
    name: 'gpu',
    resources: { requests: { cpu: 4 }, limits: { memory: '8Gi', 'nvidia.com/gpu': 1 } },
    nodeSelector: { pool: 'gpu' },
    tolerations: [{ key: 'gpu', operator: 'Exists' }],
  },
]
const everyContainer = ({ spec }: any) => [...spec.initContainers, ...spec.containers]

t.test('sizes', async (t) => {
  const resources = (container: object, spec: object = {}) =>
    rendered({ components: [tools(container)] }, { editor: 'none', ...spec }, { sizes }).main.resources
  t.same(resources({}), sizes[0]?.resources)
  t.same(
    resources({ memoryLimit: '512Mi' }),
    { requests: { cpu: '250m', memory: '512Mi' }, limits: { memory: '512Mi' } },
    'a default yields',
  )
  t.same(resources({ memoryRequest: '3Gi' }).limits, { memory: '3Gi' })
  t.same(
    resources({ memoryLimit: '512Mi' }, { editor: 'code-server' }).limits,
    { memory: '1536Mi' },
    'the editor gets its own',
  )
  t.same(
    resources({ memoryLimit: '512Mi', cpuLimit: 1 }, { size: 'big' }),
    { requests: { cpu: '4', memory: '8Gi' }, limits: { cpu: '4', memory: '8Gi' } },
    'a chosen size is a floor',
  )
  t.same(resources({ memoryLimit: '12Gi' }, { size: 'big' }).limits, { memory: '12Gi' })

  const needing = (needs: object) =>
    rendered({ attributes: { 'leasehold.dev/host-requirements': needs } }, {}, { sizes })
  t.equal(needing({ memory: '4Gi' }).status.size, 'big')
  t.match(needing({ gpu: true }), {
    pod: { spec: { nodeSelector: { pool: 'gpu' } } },
    main: { resources: { limits: { 'nvidia.com/gpu': '1' } } },
  })
  t.equal(needing({ storage: '32Gi' }).claim.spec.resources.requests.storage, '32Gi')
  t.equal(needing({ cpu: 64 }).reason, 'SizeNotFound')
  t.match(
    rendered({}, { size: 'huge' }).message,
    'spec.size: the class has no size "huge"; it has small, medium, large',
  )
  t.match(rendered({}, { editor: 'vim' }).message, 'it has code-server, ssh, none')
})

t.test('overrides apply, and the class has the last word', async (t) => {
  const spec = {
    runtimeClassName: 'runc',
    nodeSelector: { pool: 'any', zone: 'a' },
    tolerations: [{ key: 'spot', operator: 'Exists' }],
  }
  const { pod, main } = rendered(
    {
      attributes: { 'pod-overrides': { metadata: { labels: { team: 'mine', app: 1 } }, spec } },
      components: [tools({}, { 'container-overrides': { workingDir: '/srv', securityContext: { runAsUser: 1001 } } })],
    },
    { size: 'gpu' },
    { sizes, runtimeClassName: 'gvisor', podLabels: { team: 'payments' } },
  )
  t.same([pod.metadata.labels.team, pod.metadata.labels.app], ['payments', undefined])
  t.match(pod.spec, {
    runtimeClassName: 'gvisor',
    nodeSelector: { pool: 'gpu', zone: 'a' },
    tolerations: [{ key: 'spot' }, { key: 'gpu' }],
  })
  t.equal(main.workingDir, '/srv')
  t.match(
    [pod.spec.securityContext.runAsUser, pod.metadata.annotations['leasehold.dev/passwd']],
    [1001, /^user:x:1001:0:/],
  )
})

t.test('mirrors', async (t) => {
  const imageMirrors = {
    'docker.io': 'm.example.com/hub/',
    'docker.io/team': 'm.example.com/team',
    'ghcr.io': 'm.example.com/gh',
  }
  const cases = {
    'node:24': 'm.example.com/hub/library/node:24',
    'team/app@sha256:ab': 'm.example.com/team/app@sha256:ab',
    'teamwork/app': 'm.example.com/hub/teamwork/app',
    'ghcr.io.example.com/app': 'ghcr.io.example.com/app',
    'ghcr.io:5000/app': 'ghcr.io:5000/app',
  }
  for (const [image, expected] of Object.entries(cases)) {
    t.equal(rendered({ components: [tools({ image })] }, {}, { imageMirrors }).main.image, expected)
  }
  t.match(
    named(rendered({}, {}, { imageMirrors }).pod.spec.initContainers, 'leasehold-editor').image,
    /^m.example.com\/gh\/coder/,
  )
})

t.test('the network settings reach the clone and the containers', async (t) => {
  const { main, agent, inits } = rendered(
    {
      projects: [gitProject('app', 'https://git.example.com/app')],
      components: [tools({ env: [{ name: 'A', value: 'own' }] })],
    },
    {},
    {
      proxy: { https: 'http://proxy:3128', noProxy: ['.example.com'] },
      env: { A: 'class' },
      trust: { image: 'ca:1', path: '/ca' },
    },
  )
  for (const container of [main, agent]) {
    t.match(envOf(container), {
      HTTPS_PROXY: 'http://proxy:3128',
      https_proxy: 'http://proxy:3128',
      no_proxy: /^localhost,.*,\.example\.com$/,
    })
  }
  t.equal(envOf(main).A, 'own')
  t.same(inits, ['leasehold-tools', 'leasehold-trust', 'leasehold-editor', 'leasehold-home'])
})

t.test("a token is the class's to grant, and never the agent's", async (t) => {
  const holders = (pod: any) =>
    everyContainer(pod).flatMap(({ name, volumeMounts }) => (named(volumeMounts, 'token') ? name : []))
  const [plain, granted] = [rendered({}).pod, rendered({}, {}, { serviceAccountName: 'dev' }).pod]
  t.same([plain.spec.automountServiceAccountToken, holders(plain)], [false, []])
  t.same([granted.spec.automountServiceAccountToken, holders(granted)], [false, ['tools']])
})

t.test('the user and the folder', async (t) => {
  const as = (user: string, classSpec?: object) =>
    rendered(
      { attributes: { 'leasehold.dev/user': user, 'leasehold.dev/workspace-folder': '/projects/web' } },
      {},
      classSpec,
    )
  t.same(accessOf(as('vscode').pod), {
    container: 'tools',
    user: 'vscode',
    folder: '/projects/web',
    agent: true,
    editor: { port: 13337, path: '/' },
  })
  t.equal(envOf(as('vscode').main).HOME, '/home/vscode')
  t.match(as('root').status.warnings, [/not root/])
  const root = as('root', { user: { uid: 0 }, userNamespace: true })
  t.same(
    [accessOf(root.pod).user, envOf(root.main).HOME, root.pod.spec.hostUsers, root.status.warnings],
    ['root', '/root', false, undefined],
  )
  t.same(accessOf(rendered({}, { editor: 'none' }, { idle: { seconds: 0 } }).pod), {
    container: 'tools',
    user: 'user',
    folder: '/projects',
    agent: false,
  })
})
