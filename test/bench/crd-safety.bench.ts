import { ignoring } from '../../src/client/errors.ts'
import { Crd, checkCrds, crdChanges } from '../../src/installer/crd-safety/index.ts'
import { CONTROL_PLANE, type ControlPlane, startControlPlane } from '../support/control-plane.ts'
import { needs, run, until } from '../support/programs.ts'
import { changedPairs, type Pair, terse, variations } from './crd-releases.ts'

// Judges the CRD checks on real upgrades: definitions against crdify, and objects against a real API server.
// It prints every disagreement. --definitions or --objects runs one half.

const MOST_VARIATIONS = 16
const counts: Record<string, number> = {}
const count = (what: string, by = 1) => Object.assign(counts, { [what]: (counts[what] ?? 0) + by })

async function crdifyRefusals({ files }: Pair): Promise<Map<string, string>> {
  const report = JSON.parse((await run('crdify', ['-o', 'json', ...files.map((file) => `file://${file}`)])).stdout)
  const refusals = new Map<string, string>()
  const place = (path: string) => path.replace(/^\^/, '').replace(/\.(items|additionalProperties)\b|\[\*\]/g, '') || '.'
  for (const { name, errors = [] } of report.crdValidation ?? []) {
    for (const error of errors) refusals.set(place(/\^\S*/.exec(error)?.[0] ?? ''), `${name}: ${error}`)
  }
  for (const version of [report.sameVersionValidation ?? [], report.servedVersionValidation ?? []].flat()) {
    for (const { property, comparisonResults } of version.propertyComparisons ?? []) {
      const found = comparisonResults.filter(({ name, errors }: any) => name !== 'description' && errors?.length)
      const diff = (error: string) => error.match(/^[-+].*/gm)?.join(' ') ?? error
      const told = found.map(({ name, errors }: any) => `${name}: ${diff(errors[0]).replace(/\s+/g, ' ')}`)
      if (told.length > 0) refusals.set(place(property), told.join('; '))
    }
  }
  return refusals
}

async function judgeDefinitions(pair: Pair) {
  const theirs = await crdifyRefusals(pair)
  const refused = crdChanges(pair.old, pair.next).filter(({ severity }) => severity !== 'harmless')
  const ours = new Map(refused.map(({ path = '.', what }) => [path.replace(/\[\*\]|\.\*/g, ''), what]))
  count(`upgrades that we ${ours.size ? 'refuse' : 'pass'} and crdify ${theirs.size ? 'refuses' : 'passes'}`)
  for (const [path, what] of ours) if (!theirs.has(path)) console.log(`only we: ${pair.name} ${path} ${what}`)
  for (const [path, what] of theirs) {
    const inRemoved = [...ours].some(([parent, told]) => told === 'is removed' && path.startsWith(`${parent}.`))
    if (ours.has(path) || inRemoved) count('fields that both refuse')
    else console.log(`only crdify: ${pair.name} ${path} ${what.slice(0, 400)}`)
  }
}

/** Both releases are installed side by side, in groups of their own, and the server is asked about each object. */
async function judgeObjects({ client }: ControlPlane, pair: Pair, index: number) {
  const { name: version, schema } = pair.old.spec.versions.find(({ storage }: any) => storage)
  const successor = pair.next.spec.versions.find(({ name, served }: any) => name === version && served)
  const [from, to] = [schema, successor?.schema].map((each) => terse(each?.openAPIV3Schema.properties.spec ?? {}))
  if (!successor || JSON.stringify(from) === JSON.stringify(to)) return
  const regroup = ({ apiVersion, kind, spec }: any, group: string) => ({
    ...{ apiVersion, kind, metadata: { name: `${spec.names.plural}.${group}` } },
    spec: { ...terse(spec), group, scope: 'Cluster', conversion: undefined },
  })
  const [old, next] = [regroup(pair.old, `old${index}.example.com`), regroup(pair.next, `new${index}.example.com`)]
  const kindOf = ({ spec }: any) => ({ ...spec.names, apiVersion: `${spec.group}/${version}`, namespaced: false })
  const create = (crd: any, name: string, spec: unknown, dryRun = false) => {
    const { apiVersion, kind } = kindOf(crd)
    return client.create<any>(kindOf(crd), { apiVersion, kind, metadata: { name }, spec } as any, { dryRun })
  }
  await Promise.all([old, next].map((crd) => client.create(Crd, crd)))
  await Promise.all([old, next].map((crd) => until('the CRD', () => client.list(kindOf(crd)))))

  const made = [...variations(from, to, pair.examples[0]?.spec)]
  const spread = made.filter((_, at) => at % Math.ceil(made.length / MOST_VARIATIONS) === 0)
  const specs = [...pair.examples.map(({ spec }) => spec), ...spread]
  const verdicts = await Promise.all(
    specs.map(async (spec, at) => {
      const stored = await create(old, `o${at}`, spec).catch(ignoring(400, 422))
      if (!stored) return []
      const refusal = await create(next, `o${at}`, stored.spec, true).then(
        () => undefined,
        (error) => ignoring(400, 422)(error) ?? error.message,
      )
      count(at < pair.examples.length ? 'upstream objects' : 'generated objects')
      return { name: `o${at}`, refusal }
    }),
  )
  const ask = async (names: string[]) => {
    const seeing = Object.create(client, {
      find: { value: client.find.bind(client) },
      request: {
        async value(request: any) {
          const answer = await client.request<any>(request)
          return { ...answer, items: answer.items?.filter(({ metadata }: any) => names.includes(metadata.name)) }
        },
      },
    })
    return (await checkCrds(seeing, [regroup(pair.next, old.spec.group)])).filter(
      ({ check }) => check === 'existingObjects',
    )
  }
  const valid = verdicts.flat().filter(({ refusal }) => !refusal)
  count('objects that stay valid', valid.length)
  for (const { message } of await ask(valid.map(({ name }) => name))) {
    count('false refusals of objects')
    console.log(`false refusal: ${pair.name} ${message}`)
  }
  const invalid = verdicts.flat().filter(({ refusal }) => refusal)
  for (const { name, refusal } of invalid) {
    const caught = (await ask([name])).length > 0
    count(caught ? 'invalid objects caught' : 'invalid objects missed')
    if (!caught) console.log(`miss: ${pair.name} ${name} ${refusal.slice(0, 300)}`)
  }
  const passes = crdChanges(pair.old, pair.next).every(({ severity }) => severity === 'harmless')
  count(
    `upgrades whose definitions ${passes ? 'pass' : 'are refused'}, with ${invalid.length ? 'an' : 'no'} invalid object`,
  )
  await Promise.all([old, next].map(({ metadata }) => client.delete(Crd, metadata)))
}

const folder = process.env.LEASEHOLD_TEST_CRDS
if (!folder) console.error('NOT RUN: needs LEASEHOLD_TEST_CRDS, a folder of CRD releases (see docs/packages.md)')
if (folder && !process.argv.includes('--objects') && !needs('crdify').skip) {
  for (const pair of changedPairs(folder)) await judgeDefinitions(pair)
}
if (folder && !process.argv.includes('--definitions') && !needs(...CONTROL_PLANE).skip) {
  const plane = await startControlPlane()
  try {
    let index = 0
    for (const pair of changedPairs(folder)) await judgeObjects(plane, pair, index++)
  } finally {
    await plane.stop()
    console.log(counts)
  }
} else if (folder) console.log(counts)
