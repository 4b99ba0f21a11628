import { dirname, join, relative } from 'node:path'
import { Ajv } from 'ajv'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { findFiles, readDocuments } from '../../src/files/index.ts'
import { installedKinds } from '../../src/manifests/json-schema-kinds.ts'
import { derivedFolders } from '../../src/manifests/reference-files.ts'
import { exampleParent } from '../../src/server/home.ts'
import { ROOT } from '../support/programs.ts'
import { ours } from '../support/repositories.ts'
import { filesUnder, read } from '../support/sources.ts'

t.test('the reference, schemas and health checks are current; `npm run generate` rewrites them', async (t) => {
  for (const [folder, files] of Object.entries(derivedFolders(hooks))) {
    t.same(filesUnder(folder).sort(), [...files.keys()].map((name) => join(folder, name)).sort())
    for (const [name, text] of files) t.ok(read(join(folder, name)) === text, name)
  }
})

t.test("a kind's page has every field of its CRD, and its links lead somewhere", async (t) => {
  const pages = filesUnder('docs/reference')
  const count = (value: any): number =>
    Object.values<any>(value.properties ?? {}).reduce((sum, field) => sum + 1 + count(field), 0) +
    [value.items, value.additionalProperties].filter(Boolean).reduce((sum, inner) => sum + count(inner), 0)
  for (const { kind, schema } of installedKinds(hooks)) {
    const page = pages.map(read).find((text) => text.includes(`\n# ${kind.kind}\n`))
    const { spec, status = {} } = schema.properties ?? {}
    t.equal(page?.match(/^\| `(spec|status)\./gm)?.length, count(spec) + count(status), kind.kind)
  }
  for (const page of pages) {
    for (const [, link = ''] of read(page).matchAll(/\]\(([^)#:]+)[)#]/g)) t.ok(read(join(dirname(page), link)))
  }
})

t.test('a JSON Schema validator takes the examples, and refuses mistakes', async (t) => {
  const ajv = new Ajv({ strictTypes: false, validateFormats: false })
  for (const file of filesUnder('manifests/schemas')) ajv.addSchema(JSON.parse(read(file)), `file:///${file}`)
  const faults = (object: unknown) =>
    ajv.validate('file:///manifests/schemas/all.json', object) ? '' : ajv.errorsText()
  for (const file of await findFiles(join(ROOT, 'manifests'))) {
    if (!file.endsWith('.yaml') || file.endsWith('crds.yaml')) continue
    t.equal((await readDocuments(file)).map(({ value }) => faults(value)).join(''), '', relative(ROOT, file))
  }
  for (const hook of hooks) t.equal(faults(exampleParent(hook)), '', hook.name)
  t.match(faults(ours('Tenant', 'a', { membres: [] })), /spec must NOT have additional properties/)
  t.match(faults(ours('Tenant', 'a', { members: [{ kind: 'Person', name: 'a' }] })), /kind must be equal to one of/)
  t.match(faults(ours('Tenant', 'a', { quota: { cpu: 'lots' } })), /cpu must match pattern/)
  t.match(faults(ours('Tenant', 'A')), /name must match pattern/)
  t.equal(faults(ours('Workspace', 'a/b', { devfile: { anything: 1 } })), '')
})
