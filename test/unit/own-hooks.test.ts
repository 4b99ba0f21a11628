import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { filesOf } from '../support/manual.ts'
import { leasehold, ROOT, run } from '../support/programs.ts'

const cwd = mkdtempSync(join(tmpdir(), 'leasehold hooks #'))
t.teardown(() => rmSync(cwd, { recursive: true }))
const { 'website.mjs': website = '' } = filesOf('docs/tutorial.md')

function manifestsOf(text: string, ...flags: string[]) {
  writeFileSync(join(cwd, 'hook.mjs'), text)
  return leasehold(['manifests', '--hook', 'hook.mjs', '-o', 'json', ...flags], { cwd })
}

t.test('manifests prints only what your hooks need, however the file was saved', async (t) => {
  const { stdout } = await manifestsOf(
    `\uFEFF${website.replaceAll('\n', '\r\n')}export default [website]`,
    '--hook',
    './hook.mjs',
  )
  const named = (kind: string) =>
    JSON.parse(stdout).items.flatMap((item) => (item.kind === kind ? item.metadata.name : []))
  t.same(named('CustomResourceDefinition'), ['websites.example.com'])
  t.same(named('CompositeController'), ['example-website'])
})

t.test('a module that cannot serve is refused, with the cause', async (t) => {
  t.match(await leasehold(['serve', '--hook', 'gone.js'], { cwd }), { code: 1, stderr: /^gone\.js: no such file/ })
  t.match(await manifestsOf('export const a = 1'), { code: 1, stderr: /^hook\.mjs: exports no hook/ })
  t.match(await manifestsOf('export const ='), { code: 1, stderr: /SyntaxError.*node --check hook\.mjs/ })
  t.match(await manifestsOf(website.replace("kind: 'Website'", "kind: 'Tenant'")), {
    code: 1,
    stderr: /\/tenant is taken/,
  })
})

t.test('the linter holds our own hooks to the public API', async (t) => {
  const project = mkdtempSync(join(cwd, 'project-'))
  const { vcs: _, ...config } = JSON.parse(readFileSync(join(ROOT, 'biome.json'), 'utf8'))
  writeFileSync(join(project, 'biome.json'), JSON.stringify(config))
  mkdirSync(join(project, 'hooks/a'), { recursive: true })
  const lint = (from: string) => {
    writeFileSync(join(project, 'hooks/a/a.ts'), `import { a } from '${from}'\n\nexport const b = a\n`)
    return run(join(ROOT, 'node_modules/.bin/biome'), ['lint', 'hooks'], { cwd: project })
  }
  t.match(await lint('leasehold/sdk'), { code: 0 })
  t.match(await lint('../../src/sdk/family.ts'), { code: 1, stderr: /only leasehold\/sdk/ })
  t.match(await lint('node:fs'), { code: 1, stderr: /does no I\/O/ })
})
