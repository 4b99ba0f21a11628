import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { render, typeOf } from 'leasehold/sdk'
import t from 'tap'
import { BASE_BUDGET, RULE_NAMES } from '../../hooks/tier/index.ts'
import { leasehold, ROOT } from '../support/programs.ts'

const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
]
const read = (page: string) => readFileSync(join(ROOT, page), 'utf8')
const firstBlock = (page: string, language: string) =>
  read(page).split(`\`\`\`${language}\n`)[1]?.split('```')[0] as string

t.test('every link leads to a file, and to a heading in it', async (t) => {
  const anchors = (page: string) =>
    (read(page).match(/^#+ .*/gm) ?? []).map((heading) =>
      heading
        .replace(/^#+ |[^\w -]/g, '')
        .toLowerCase()
        .replaceAll(' ', '-'),
    )
  for (const page of pages) {
    const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page
      return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor))
    })
    t.same(
      broken.map(([link]) => link),
      [],
      page,
    )
  }
})

t.test("the Tiers page has every rule and budgeted resource, and the pages' examples render", async (t) => {
  const names = [...RULE_NAMES, ...Object.keys(BASE_BUDGET).filter((resource) => !resource.endsWith('/gpu'))]
  t.same(
    names.filter((name) => !read('docs/tiers.md').includes(`\`${name}\``)),
    [],
  )
  for (const page of ['docs/tenants.md', 'docs/tiers.md']) {
    t.match(await leasehold(['render', '-'], { input: firstBlock(page, 'yaml') }), { code: 0 }, page)
  }
})

t.test("the SDK page's hook works", async (t) => {
  // Inside the project, so that `leasehold/sdk` resolves.
  mkdirSync(join(ROOT, '.tap'), { recursive: true })
  const folder = mkdtempSync(join(ROOT, '.tap/docs-'))
  t.teardown(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'hook.ts'), firstBlock('docs/sdk.md', 'ts'))
  const { diskHook } = await import(join(folder, 'hook.ts'))
  const disk = { ...typeOf(diskHook.parent), metadata: { name: 'data' }, spec: { size: '1.5Gi' } }
  t.match(render(diskHook, disk, { now: new Date() }), {
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
    children: [{ kind: 'PersistentVolumeClaim', spec: { resources: { requests: { storage: '1536Mi' } } } }],
  })
})
