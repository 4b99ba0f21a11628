import fc from 'fast-check'
import {
  canonicalQuantity,
  celString,
  childName,
  compareQuantities,
  DNS_LABEL_PATTERN,
  MapOf,
  OneOf,
  parseQuantity,
  Quantity,
  reader,
  refuseUnknownFields,
  splitSubjects,
  sumQuantities,
  Type,
} from 'leasehold/sdk'
import t from 'tap'
import { quantityText } from '../support/arbitraries.ts'

t.test('quantities take the form that the API server stores', async (t) => {
  const forms = {
    '1000m': '1',
    '0.5': '500m',
    '1.5Gi': '1536Mi',
    '1024Mi': '1Gi',
    '0.0001': '1m',
    '1e3': '1k',
    '2E': '2E',
    '+.5k': '500',
    '0Gi': '0',
    '0.5Ki': '512',
    '1500u': '2m',
  }
  for (const [given, canonical] of Object.entries(forms)) t.equal(canonicalQuantity(given), canonical, given)
  t.equal(canonicalQuantity(2000), '2k')
  for (const bad of ['', '1 Gi', '1GB', '-1', 'Gi', '1e', '1K', '9'.repeat(99)])
    t.throws(() => parseQuantity(bad), /is not a quantity/, bad)
  t.same([compareQuantities('1Gi', '1G'), compareQuantities('1', '1000m'), compareQuantities('999m', 1)], [1, 0, -1])
  t.equal(sumQuantities(['512Mi', '1.5Gi']), '2Gi')
  const stable = fc.property(quantityText, (text) => {
    const canonical = canonicalQuantity(text)
    return canonicalQuantity(canonical) === canonical && compareQuantities(text, canonical) === 0
  })
  t.doesNotThrow(() => fc.assert(stable, { seed: 1, numRuns: 2000 }))
})

t.test('child names fit, and differ when their parts do', async (t) => {
  t.equal(childName(['api', 'data']), 'api-data')
  t.equal(childName(['my-api', 'data']), 'my-api-data')
  const tricky = [
    ['a', 'b-c'],
    ['a-b', 'c'],
    ['A', 'b'],
    ['a', 'b'],
    ['a.', 'b'],
    ['x'.repeat(70), 'a'],
    ['x'.repeat(70), 'b'],
    ['', ''],
  ]
  const lookalike = childName(['A', 'b']).split(/-(?=[^-]*$)/)
  t.equal(new Set([...tricky, lookalike].map((parts) => childName(parts))).size, tricky.length + 1)
  const part = fc.oneof(fc.string({ unit: 'binary', maxLength: 80 }), fc.stringMatching(/^[ab-]{0,3}$/))
  const pair = fc.tuple(part, part)
  const property = fc.property(pair, pair, fc.integer({ min: 15, max: 63 }), (a, b, limit) => {
    const name = childName(a, limit)
    const distinct = name !== childName(b, limit) || JSON.stringify(a) === JSON.stringify(b)
    return distinct && name.length <= limit && new RegExp(DNS_LABEL_PATTERN).test(name)
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 2000 }))
})

t.test('reading fills defaults as the API server does, and names a fault', async (t) => {
  const schema = Type.Object({
    mode: OneOf(['On', 'Off'], { default: 'On' }),
    inner: Type.Object({ size: Quantity({ default: '1Gi' }) }, { default: {} }),
    items: Type.Optional(Type.Array(Type.Object({ name: Type.String(), count: Type.Integer({ default: 1 }) }))),
    amounts: Type.Optional(MapOf(Quantity())),
  })
  const read = reader(schema, 'Bad', ['spec'])
  const given = Object.freeze({ mode: null, items: [{ name: 'a' }], amounts: { gone: null } })
  t.strictSame(read(given), { mode: 'On', inner: { size: '1Gi' }, items: [{ name: 'a', count: 1 }], amounts: {} })
  t.throws(() => read({ mode: 'on' }), { reason: 'Bad', message: 'spec.mode: expected one of On, Off, found "on"' })
  t.throws(() => read({ items: [{}] }), { path: ['spec', 'items', 0, 'name'], detail: 'is required' })
  t.throws(() => read({ amounts: { 'a.io/gpu': 0.5 } }), { message: /^spec\.amounts\.a\.io\/gpu: expected a quantity/ })
  t.throws(
    () => refuseUnknownFields(schema, { items: [{ name: 'a', cuont: 2 }] }, []),
    /items\[0\]\.cuont: unknown field; known here: name, count/,
  )
  t.throws(() => refuseUnknownFields(schema, { constructor: 1 }, []), /unknown field/)
})

t.test('subjects are split where one binding could not hold them', async (t) => {
  const [person, group] = [
    { kind: 'User', name: 'ops' },
    { kind: 'Group', name: 'ops' },
  ]
  t.match(splitSubjects('b', [person, group, person]), [
    { name: /^b$/, subjects: [person] },
    { name: 'b.2', subjects: [group] },
  ])
  const crowd = Array.from({ length: 2048 }, (_, index) => ({
    kind: 'User',
    apiGroup: 'rbac.authorization.k8s.io',
    name: `${index}`.padEnd(253, 'x'),
  }))
  const batches = splitSubjects('b', crowd)
  t.same(
    batches.flatMap((batch) => batch.subjects),
    crowd,
  )
  t.ok(batches.every((batch) => JSON.stringify(batch.subjects).length < 250_000))
})

t.test('text stays text in CEL', async (t) => {
  t.equal(celString(`it's "x" \\' + 1\n`), String.raw`'it\'s \"x\" \\\' + 1\n'`)
})
