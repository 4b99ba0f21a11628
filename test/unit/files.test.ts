import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { findFiles, onlyDocument, parseDocuments, readDocuments, toYaml, toYamlStream } from '../../src/files/index.ts'
import { needs } from '../support/programs.ts'

const values = (text: string | Uint8Array, file = 'f') => parseDocuments(text, file).map(({ value }) => value)

t.test('files as people save them read alike', async (t) => {
  const yaml = 'a:\n  - 1\n  - text: |\n      two\n      lines\n'
  const json = '{"a": [1, {"text": "two\\nlines\\n"}]}'
  const forms = {
    yaml,
    json,
    'BOM and CRLF': Buffer.from(`\uFEFF${yaml.replaceAll('\n', '\r\n')}`),
    'CR alone': yaml.replaceAll('\n', '\r'),
    'markers and empty documents': `%YAML 1.1\n---\n${yaml}...\n---\n# nothing\n---\n`,
    'flow YAML': '{a: [1, {text: "two\\nlines\\n"}]}',
    JSONC: `\uFEFF// note\n{\n\t"a": [1, /* two */ {"text": "two\\nlines\\n",},],\n} // end`,
    'a List': `{"kind": "List", "items": [${json}]}`,
  }
  for (const [name, text] of Object.entries(forms)) t.strictSame(values(text), [JSON.parse(json)], name)
  t.strictSame(values('{"a":1}\n{"a":2}'), [{ a: 1 }, { a: 2 }], 'JSON as jq prints it')
  t.strictSame([values(''), values('// nothing', 'f.json')], [[], []])
  t.strictSame(Object.keys(values('__proto__: 1')[0] as object), ['__proto__'])
})

const SCALARS: Record<string, unknown> = {
  ...{ yes: true, On: true, y: true, no: false, N: false, OFF: false, '~': null, Null: null },
  ...{ '0755': 493, '0o17': 15, '0X1F': 31, '0b11': 3, '1_000': 1000, '08': 8, '1e3': 1000, '-.5': -0.5, '+1': 1 },
  ...{ '"yes"': 'yes', '!!str 1': '1', '!!int "1"': 1 },
  ...Object.fromEntries('yEs 1:30 2027-01-02 1.2.3 e3 . 500m 1e999 0x ='.split(' ').map((text) => [text, text])),
}
const SCALAR_FILE = `apiVersion: a.b/v1\nkind: K\nmetadata: {name: a}\nv:\n- ${Object.keys(SCALARS).join('\n- ')}\n`

t.test('unquoted scalars follow YAML 1.1', async (t) => {
  t.strictSame((values(SCALAR_FILE)[0] as any).v, Object.values(SCALARS))
})

const tricky = fc.string({ unit: fc.constantFrom(...'0178xXoObeE_.:+-~yYnN<=#&*!|>\'" \n\t'), maxLength: 5 })
const samples = fc.sample(fc.oneof(tricky, fc.string({ unit: 'grapheme' })), { seed: 1, numRuns: 3000 })
const texts = [...samples, ...Object.keys(SCALARS), '<<', '2027-01-02T10:00:00Z', 'a\u0085b', 'a\u2028b', '\u007f']
const WRITTEN = { apiVersion: 'a.b/v1', kind: 'K', metadata: { name: 'a' }, v: texts.map((text) => ({ [text]: text })) }

t.test('what is written reads back the same, with no anchors', async (t) => {
  t.strictSame(values(toYaml(WRITTEN)), [WRITTEN])
  const shared = { a: 1 }
  t.equal(toYamlStream([[shared, shared], { on: '1:30' }]), '- a: 1\n- a: 1\n---\n"on": "1:30"\n')
})

t.test('kubectl agrees, both ways', needs('kubectl'), async (t) => {
  const asKubectl = (input: string) => {
    const args = ['label', '--kubeconfig=/dev/null', '--local', '-f', '-', '-o', 'json', 'a=b']
    const { stdout, stderr } = spawnSync('kubectl', args, { input, encoding: 'utf8' })
    if (stderr) throw new Error(stderr)
    return JSON.parse(stdout).v
  }
  t.strictSame(asKubectl(SCALAR_FILE), Object.values(SCALARS))
  t.strictSame(asKubectl(toYaml(WRITTEN)), WRITTEN.v)
})

t.test('aliases and merges give copies, and written keys win', async (t) => {
  const [value] = values('a: &a {p: 1, q: [1]}\nb: &b {p: 2, r: 3}\nc: {r: 4, <<: [*a, *b]}\nd: *a\n"<<": 1') as any
  t.strictSame(value.c, { r: 4, p: 1, q: [1] })
  t.not(value.d.q, value.a.q)
  t.equal(value['<<'], 1)
  t.strictSame(values('- &a 1\n- &b [*a]\n- &a 2\n- *b\n- *a'), [[1, [1], 2, [1], 2]], 'an anchor can be redefined')
})

t.test('fields are located', async (t) => {
  const [, yaml] = parseDocuments('a: 1\r\n---\r\nbase: &b\r\n  x: 1\r\nlist:\r\n  - one\r\n  - <<: *b\r\n', 'f')
  t.same(yaml?.locate(['list', 0]), { line: 6, column: 5 })
  t.same(yaml?.locate(['list', 1, 'x']), { line: 4, column: 3 }, 'through a merge')
  t.same(yaml?.locate(['list', 5, 'x']), { line: 5, column: 1 }, 'the nearest ancestor')
  const [, json] = parseDocuments('{}\n{"kind": "List", "items": [\n  {"8080": 1}]}', 'f.json')
  t.equal(json?.error([8080], 'bad').message, 'f.json:3:4: bad')
})

t.test('what was typed can be recovered', async (t) => {
  const [yaml] = parseDocuments('a: [1.10, no, "010"]\nb: !reset []\nc: !override {}', 'f')
  t.strictSame(
    [0, 1, 2, 3].map((index) => yaml?.written(['a', index])),
    ['1.10', 'no', undefined, undefined],
  )
  t.strictSame(
    [['a'], ['b'], ['c'], ['b', 0]].map((path) => yaml?.tag(path)),
    [undefined, '!reset', '!override', undefined],
  )
  t.equal(parseDocuments('{"a": 1.10}', 'f')[0]?.written(['a']), '1.10')
})

t.test('a bad file is refused with its place and cause', async (t) => {
  const levels = Array.from({ length: 30 }, (_, n) => `- &a${n + 1} [*a${n}, *a${n}]`)
  const cases: [string | Uint8Array, RegExp][] = [
    ['a: 1\nb: 2\na: 3', /^f:3:1: duplicate key "a", first on line 1$/],
    ['{"a": 1,\n "a": 2}', /^f:2:2: duplicate key "a", first on line 1$/],
    ['a:\n\tb: 1', /^f:2:1: invalid YAML: Tabs/],
    ['```yaml\na: 1\n```', /^f:1:1: .*Markdown fence/],
    ['a:\u00a01\nb: 2', /^f:1:1: .*no-break space/],
    ['a:1\nb: 2', /^f:1:1: .*a colon and a space/],
    ['a: b: c', /^f:1:4: .*quote a value/],
    ['a: {{ name }}', /^f:1:5: a key must be text/],
    ['{"a": 1\n "b": 2}', /^f:2:2: invalid JSON: comma expected$/],
    ['{"a": [1', /^f:1:9: invalid JSON/],
    ['{"a": 1}}', /^f:1:9: invalid JSON/],
    ['{"a": 1} /* open', /^f:1:10: invalid JSON/],
    [`{"a": ${'[}'.repeat(50_000)}`, /^f:1:\d+: (invalid JSON|nested)/],
    ['a: *b', /^f:1:4: no anchor &b/],
    ['a: &b 1\n---\na: *b', /^f:3:4: no anchor &b/],
    ['a: &b [*b]', /contains itself/],
    ['a: {<<: 1}', /can merge only maps/],
    ['a: .inf', /no number \.inf/],
    [`- &a0 []\n${levels.join('\n')}`, /aliases expand to more than 4 MiB/],
    [`- &a ${'x'.repeat(100_000)}\n${'- *a\n'.repeat(100)}`, /aliases expand/],
    ['['.repeat(1_000_000), /nested more than 100/],
    [`${'- '.repeat(101)}1`, /nested more than 100/],
    ['{"a":'.repeat(100_000), /nested more than 100/],
    [new Uint8Array(2 ** 24 + 1), /^f: larger than the limit of 16 MiB$/],
    [Buffer.from('\uFEFFa: 1', 'utf16le'), /^f: not UTF-8/],
  ]
  for (const [text, message] of cases) t.throws(() => values(text), { message }, String(message))
  t.equal(values(`${'- '.repeat(100)}1`).length, 1, 'the limit itself is allowed')
  t.throws(() => onlyDocument(parseDocuments('a: 1\n---\nb: 2', 'f'), 'f'), { message: /^f:3:1: expected one/ })
  t.throws(() => onlyDocument([], 'f'), { message: 'f: is empty' })
})

t.test('folders are walked in order, without hidden files', async (t) => {
  const dir = t.testdir({ 'b.YML': 'a: 1', a: { 'z.json': '' }, '.git': { 'x.yaml': '' }, 'notes.md': '' })
  t.same(await findFiles(dir), [join(dir, 'a/z.json'), join(dir, 'b.YML')])
  t.match(await readDocuments(join(dir, 'b.YML')), [{ value: { a: 1 } }])
  await t.rejects(readDocuments(join(dir, 'absent')), { message: /absent: no such file or directory$/ })
  await t.rejects(findFiles(join(dir, 'absent')), { message: /absent: no such file or directory$/ })
})
