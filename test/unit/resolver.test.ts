import fc from 'fast-check'
import { sync } from 'leasehold/sdk'
import semver from 'semver'
import t from 'tap'
import { clusterAddonHook } from '../../hooks/addon/index.ts'
import { MOST_STEPS, neededBy, type Problem, resolve } from '../../hooks/addon/resolve/index.ts'
import { addonRequest, pigeonholes, shapes } from '../support/catalogues.ts'

const on = (name: string, version?: string) => ({ package: name, version })
const v = (version: string, more: object = {}) => ({ version, ...more })
const needing = (version: string, name: string, range?: string) => v(version, { dependencies: [on(name, range)] })
const held = (name: string, release: any, more = {}) => ({
  package: name,
  release,
  holder: `Addon shop/${name}`,
  ...more,
})

function outcome(offers: Record<string, any>, more: Partial<Problem> = {}): string {
  const entries = Object.entries(offers).map(([name, offer]) => [
    name,
    Array.isArray(offer) ? { versions: offer } : offer,
  ])
  const result = resolve({ catalogue: new Map(entries as any), want: on('app'), ...more })
  if (!result.solved) return result.message
  const chosen = result.choices.map((choice) => `${choice.package} ${choice.version}`).join(', ')
  return result.heldBack ? `${chosen} (${result.heldBack})` : chosen
}

const db = [v('1.0.0'), v('1.5.0'), v('2.0.0')]

t.test('it prefers what is installed, then the newest, and lists dependencies first', async (t) => {
  const app = [needing('1.0.0', 'db', '^1')]
  t.equal(outcome({ app, db }), 'db 1.5.0, app 1.0.0')
  t.equal(outcome({ app, db }, { installed: [held('db', db[0], { movesWithin: '*' })] }), 'db 1.0.0, app 1.0.0')
  t.equal(
    outcome({ app }, { installed: [held('db', v('1.2.0'))] }),
    'db 1.2.0, app 1.0.0',
    'though the catalogue dropped it',
  )
  t.equal(outcome({ app: [needing('1.0.0', 'db')], db: [needing('1.0.0', 'app')] }), 'db 1.0.0, app 1.0.0', 'a cycle')
})

t.test('it breaks no dependant, and says what holds an upgrade back', async (t) => {
  const billing = [needing('1.0.0', 'app', '^1'), needing('2.0.0', 'app', '^2')]
  const own = { package: 'app', release: db[0] as any }
  const stays =
    'app 1.5.0 (app 2.0.0 is held back: billing 1.0.0 needs app ^1; but Addon shop/billing has billing 1.0.0 installed)'
  t.equal(outcome({ app: db, billing }, { installed: [own, held('billing', billing[0])] }), stays)
  t.equal(outcome({ app: db, billing }, { installed: [own], dependants: [held('billing', billing[0])] }), stays)
  t.equal(
    outcome({ app: db, billing }, { installed: [own, held('billing', billing[0], { movesWithin: '*' })] }),
    'app 2.0.0, billing 2.0.0',
    'two that can only move together do',
  )
})

t.test('each kind of clash is told in a sentence', async (t) => {
  const crd = { provides: ['a.dev/v1/Thing'] }
  const clashes: [Record<string, any>, string, Partial<Problem>?][] = [
    [{ app: [needing('1.0.0', 'db')] }, 'app 1.0.0 needs db, which is not in the catalogue'],
    [
      { app: [needing('1.0.0', 'db', '^3')], db },
      'app 1.0.0 needs db ^3, which no version matches (the newest is 2.0.0)',
    ],
    [
      { app: [v('1.0.0', { needs: crd.provides })] },
      'app 1.0.0 needs the API a.dev/v1/Thing, which no package provides',
    ],
    [
      { app: [needing('1.0.0', 'db', 'latest')], db },
      'app 1.0.0 gives db the range "latest", which is not a semver range',
    ],
    [
      { app: db.map(({ version }) => v(version, { kubeVersion: '<1.34' })) },
      'app 1.0.0 to 2.0.0 support Kubernetes <1.34, not 1.34.3',
      { kubeVersion: 'v1.34.3-eks-113cf36' },
    ],
    [
      { app: [needing('1.0.0', 'db')], db: { versions: db, barred: 'needs a ClusterAddon' } },
      'app 1.0.0 needs db; but db needs a ClusterAddon',
    ],
    [
      { app: [v('1.0.0', { conflicts: [on('db', '<2')] })], db },
      'app 1.0.0 conflicts with db <2; but Addon shop/db has db 1.0.0 installed',
      { installed: [held('db', db[0])] },
    ],
    [
      { app: [v('1.0.0', { provides: ['a.dev/v2/Thing'] })] },
      'app 1.0.0 and db would both own the CRD of a.dev/Thing; but Addon shop/db has db 1.0.0 installed',
      { installed: [held('db', v('1.0.0', crd))] },
    ],
  ]
  for (const [offers, why, more] of clashes) t.equal(outcome(offers, more), `app cannot be installed: ${why}`)
  t.equal(outcome({}), 'the Addon asks for app, which is not in the catalogue')
  t.equal(outcome({ app: db }, { want: on('app', 'newest') }), '"newest" is not a semver range, such as ^1.2.0')
})

t.test('a bad neighbour, or a bad version, blocks nobody', async (t) => {
  const broken = v('1.0.0', {
    kubeVersion: '<1.20',
    dependencies: [on('gone'), on('app', '???')],
    needs: ['a.dev/v1/X'],
  })
  const more = { installed: [held('bad', broken), held('odd', v('nightly'))], kubeVersion: '1.34.0' }
  t.equal(outcome({ app: [v('one'), ...db], bad: [broken] }, more), 'app 2.0.0')
})

t.test('a prerelease is chosen only when asked for, and counts once installed', async (t) => {
  const versions = [v('1.0.0'), v('1.1.0-rc.1')]
  t.equal(outcome({ app: versions }), 'app 1.0.0')
  t.equal(outcome({ app: versions }, { want: on('app', '>=1.1.0-0') }), 'app 1.1.0-rc.1')
  const installed = [held('db', versions[1])]
  t.equal(outcome({ app: [needing('1.0.0', 'db', '^1')] }, { installed }), 'db 1.1.0-rc.1, app 1.0.0')
  t.match(outcome({ app: [v('1.0.0', { conflicts: [on('db')] })] }, { installed }), 'conflicts with db')
})

t.test('ranges mean what they mean to semver', async (t) => {
  const digit = fc.nat(2)
  const version = fc
    .tuple(digit, digit, digit, fc.constantFrom('', '', '', '-0', '-rc.1'))
    .map(([a, b, c, pre]) => `${a}.${b}.${c}${pre}`)
  const partial = fc.oneof(
    version,
    digit.map(String),
    digit.map((major) => `${major}.1.x`),
    fc.constant('*'),
  )
  const comparator = fc
    .tuple(fc.constantFrom('', '=', '<', '<=', '>', '>=', '^', '~'), partial)
    .map((parts) => parts.join(''))
  const joined = (part, glue: string) => fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => parts.join(glue))
  const agrees = fc.property(fc.array(version), joined(joined(comparator, ' '), ' || '), (versions, range) => {
    const result = resolve({
      catalogue: new Map([['app', { versions: versions.map((each) => v(each)) }]]),
      want: on('app', range),
    })
    return (result.solved ? result.choices[0]?.version : null) === semver.maxSatisfying(versions, range)
  })
  t.doesNotThrow(() => fc.assert(agrees, { seed: 8, numRuns: 1500 }))
})

t.test('large catalogues stay within the bound, in steps that grow with their size', async (t) => {
  for (const [name, shape] of Object.entries(shapes)) {
    const [small, large] = [resolve(shape(125, 20)), resolve(shape(500, 20))]
    t.equal(large.solved ? 'solved' : large.reason, name.includes('missing') ? 'Unsatisfiable' : 'solved', name)
    t.ok(large.steps < 5 * small.steps, `${small.steps} steps, then ${large.steps}`)
  }
})

t.test('a pathological catalogue stalls only the add-on that reaches into it', async (t) => {
  t.match(resolve(pigeonholes(4)), { reason: 'Unsatisfiable' })
  const problem = pigeonholes(12)
  const first = resolve(problem)
  t.match(first, { reason: 'TooComplex', steps: MOST_STEPS })
  t.strictSame(resolve(pigeonholes(12)), first)
  const mended = new Map(problem.catalogue).set('p1', { versions: [v('1.0.0')] })
  t.ok(resolve({ ...problem, catalogue: mended }).solved, 'until the catalogue is mended')
  const statusOf = (name: string) =>
    sync(clusterAddonHook, addonRequest(problem, name) as any, new Date(0)).response.status
  t.match(statusOf('p0'), { conditions: [{ reason: 'TooComplex' }] })
  t.match(statusOf('p1'), { target: '12.0.0' })
})

t.test('a package is needed by those that name it, or need an API that only it provides', async (t) => {
  const operator = held('operator', v('1.0.0', { provides: ['a.dev/v1/Thing'] }))
  const dependants = [
    held('a', needing('1.0.0', 'operator')),
    held('b', v('1.0.0', { needs: ['a.dev/v1/Thing'] })),
    held('c', v('1.0.0')),
  ]
  t.strictSame(neededBy('operator', { installed: [operator], dependants }), dependants.slice(0, 2))
})
