import t from 'tap'
import { type Installed, type Problem, type Release, resolve } from '../../hooks/addon/resolve/index.ts'
import { bruteForce } from '../support/brute-force.ts'
import { dice } from '../support/catalogues.ts'

const RUNS = Number(process.env.LEASEHOLD_TEST_RUNS ?? 1000)
const VERSIONS = ['1.0.0', '1.1.0', '2.0.0', '3.0.0']
const RANGES = [undefined, '^1', '^2', '>=1.1', '<3', '>=2', '1.0.0 || 3.0.0', '<2']
const APIS = ['a.dev/v1/X', 'a.dev/v2/X', 'a.dev/v1/Y', 'b.dev/v1/X']

function randomProblem(seed: number): Problem {
  const roll = dice(Math.imul(seed, 0x9e3779b1))
  const one = <T>(items: T[]) => items[roll(items.length)] as T
  const few = <T>(chance: number, make: () => T) => [0, 1].flatMap(() => (roll(100) < chance ? [make()] : []))
  const names = ['a', 'b', 'c', 'd', 'e'].slice(0, 3 + roll(3))
  const wish = () => ({
    package: roll(30) ? one([...names, ...(roll(6) ? [] : ['tenant'])]) : 'gone',
    version: one(RANGES),
  })
  const release = (version: string): Release => ({
    version,
    kubeVersion: roll(8) ? undefined : one(['>=1.35', '>=1.30']),
    dependencies: few(45, wish),
    conflicts: few(10, wish),
    provides: few(18, () => one(APIS)),
    needs: few(12, () => one(APIS)),
  })
  const offer = () => ({
    versions: VERSIONS.filter(() => roll(6))
      .map(release)
      .sort(() => roll(3) - 1),
    barred: roll(12) ? undefined : 'is not offered',
  })
  const catalogue = new Map(names.map((name) => [name, offer()]))
  const installed = names.flatMap((name): Installed[] => {
    if (roll(3)) return []
    const version = one(VERSIONS)
    const listed = catalogue.get(name)?.versions.find((other) => other.version === version)
    const held = name !== 'a' && roll(4) && { holder: `Addon ${name}`, movesWithin: one([...RANGES, '*', '*']) }
    return [{ package: name, release: listed ?? release(version), ...held }]
  })
  const dependants = ['1.0.0', '2.0.0']
    .filter(() => !roll(5))
    .map((version) => ({ package: 'tenant', release: { ...release(version), provides: [] }, holder: 'Addon t/t' }))
  const serves = roll(5) ? undefined : (api: string) => api === APIS[2]
  return {
    catalogue,
    want: { package: 'a', version: one([...RANGES, '*', '*']) },
    installed,
    dependants,
    kubeVersion: '1.34.0',
    serves,
  }
}

/** Every package's version once the choices are applied. */
function outcome(problem: Problem) {
  const resolution = resolve(problem)
  if (!resolution.solved) return { resolution }
  const held = (problem.installed ?? []).filter(({ holder }) => holder)
  const versions = Object.fromEntries([
    ...held.map((entry) => [entry.package, entry.release.version]),
    ...resolution.choices.map((choice) => [choice.package, choice.version]),
  ])
  return { resolution, versions }
}

t.test('the resolver finds a solution exactly when brute force does, and the same one', async (t) => {
  const seen = { solved: 0, unsolved: 0, heldBack: 0, moved: 0, three: 0 }
  for (let seed = 1; seed <= RUNS; seed++) {
    const problem = randomProblem(seed)
    const best = bruteForce(problem)
    const expected = best && Object.fromEntries([...best].map(([name, { version }]) => [name, version]))
    const { resolution, versions } = outcome(problem)
    const sorted = (found?: object) => JSON.stringify(found && Object.entries(found).sort())
    if (sorted(versions) !== sorted(expected)) return void t.strictSame(versions, expected, `seed ${seed}`)
    const sentence = resolution.solved ? resolution.heldBack : resolution.message
    if (sentence && /undefined|: $|\n/.test(sentence)) return void t.fail(`seed ${seed}: ${sentence}`)
    if (!resolution.solved) seen.unsolved++
    else {
      seen.solved++
      seen.heldBack += Number(Boolean(resolution.heldBack))
      seen.moved += Number(resolution.choices.some(({ holder, from, version }) => holder && from !== version))
      seen.three += Number(resolution.choices.length > 2)
    }
  }
  t.comment(JSON.stringify(seen))
  for (const [kind, count] of Object.entries(seen)) t.ok(count > RUNS / 100, `the cases include ${kind}`)
})

t.test('the order of the catalogue and of what is installed changes nothing', async (t) => {
  const differing = Array.from({ length: 500 }, (_, seed) => seed).filter((seed) => {
    const problem = randomProblem(seed)
    const offers = [...problem.catalogue].map(
      ([name, offer]) => [name, { ...offer, versions: offer.versions.toReversed() }] as const,
    )
    const reversed = { ...problem, catalogue: new Map(offers.reverse()), installed: problem.installed?.toReversed() }
    return JSON.stringify(resolve(problem)) !== JSON.stringify(resolve(reversed))
  })
  t.strictSame(differing, [])
})
