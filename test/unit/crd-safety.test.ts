import t from 'tap'
import { crdChanges, findingsOf, refusalOf } from '../../src/installer/crd-safety/index.ts'
import { crd, object, rules, text, version } from '../support/crds.ts'

const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
const number = (more: object = {}) => ({ type: 'integer', ...more })
const list = (more: object = {}, items: object = text()) => ({ type: 'array', items, ...more })
const map = (more: object = {}, values: object = text()) => ({ type: 'object', additionalProperties: values, ...more })
const withField = (field: object) => crd([version('v1', object({ field }))])
const refusals = (live, next) =>
  crdChanges(live, next).flatMap(({ severity, check, path }) =>
    severity === 'harmless' ? [] : `${check} ${path ?? severity}`,
  )

/** The check, a wide schema, a narrower one, and where below the field they differ. */
const NARROWINGS: [string, object, object, string?][] = [
  ['fieldRemoval', object({ a: text(), b: text() }), object({ a: text() }), '.b'],
  ['fieldRemoval', object({ constructor: text() }), object({}), '.constructor'],
  ['fieldRemoval', OPEN, { type: 'object' }, '.*'],
  ['fieldRemoval', map(), { type: 'object' }, '.*'],
  ['required', object({ a: text() }), object({ a: text() }, { required: ['a'] })],
  ['enum', text(), text({ enum: ['a'] })],
  ['enum', text({ enum: ['a', 'b'] }), text({ enum: ['b'] })],
  ['pattern', text(), text({ pattern: '^a' })],
  ['format', text(), text({ format: 'date' })],
  ['nullable', text({ nullable: true }), text()],
  ['rule', text(), text(rules('self != ""'))],
  ['listType', list(), list({ 'x-kubernetes-list-type': 'set' })],
  ['other', number(), number({ multipleOf: 2 })],
  ['other', object({ a: text() }), object({ a: text() }, { oneOf: [{ required: ['a'] }] })],
  ['minimum', number({ minimum: 1 }), number({ minimum: 1, exclusiveMinimum: true })],
  ['maximum', number({ maximum: 1 }), number({ maximum: 1, exclusiveMaximum: true })],
  ['minimum', number(), number({ minimum: 0 })],
  ['maxLength', list(), list({}, text({ maxLength: 0 })), '[*]'],
  ['maxLength', map(), map({}, text({ maxLength: 1 })), '.*'],
  ...Object.entries({ imum: number, Length: text, Items: list, Properties: map }).flatMap(([size, make]): any => [
    [`min${size}`, make(), make({ [`min${size}`]: 1 })],
    [`min${size}`, make({ [`min${size}`]: 1 }), make({ [`min${size}`]: 2 })],
    [`max${size}`, make(), make({ [`max${size}`]: 2 })],
    [`max${size}`, make({ [`max${size}`]: 2 }), make({ [`max${size}`]: 1 })],
  ]),
]

t.test('a narrowing is refused, and the way back is not', async (t) => {
  for (const [check, wide, narrow, below = ''] of NARROWINGS) {
    t.strictSame(refusals(withField(wide), withField(narrow)), [`${check} .spec.field${below}`], JSON.stringify(narrow))
    t.strictSame(refusals(withField(narrow), withField(wide)), [], 'and back')
  }
})

t.test('some changes are refused both ways', async (t) => {
  const changes: [string, object, object][] = [
    ['type', text(), number()],
    ['type', number(), { 'x-kubernetes-int-or-string': true }],
    ['default', text(), text({ default: '' })],
    ['default', { type: 'boolean', default: true }, { type: 'boolean', default: false }],
    ['pattern', text({ pattern: '^a' }), text({ pattern: '^b' })],
    ['rule', text(rules("self != 'a b'")), text(rules("self != 'ab'"))],
    ['other', text(), text({ 'x-kubernetes-future': true })],
  ]
  for (const [check, one, other] of changes) {
    for (const [from, to] of [
      [one, other],
      [other, one],
    ]) {
      t.strictSame(refusals(withField(from), withField(to)), [`${check} .spec.field`], JSON.stringify(to))
    }
  }
  const described = { ...OPEN, properties: { a: text() } }
  t.strictSame(refusals(withField(OPEN), withField(described)), ['type .spec.field.a'], 'a free field gets a type')
})

t.test('what means the same is no change', async (t) => {
  const alike = [
    [text({ description: 'a' }), text({ description: 'b', nullable: false, default: null, minLength: 0 })],
    [list(), list({ 'x-kubernetes-list-type': 'atomic' })],
    [object({}), object({}, { required: [] })],
    [text({ enum: ['a', 'b'] }), text({ enum: ['b', 'a'] })],
    [text(rules({ rule: 'self != ""', message: 'a' })), text(rules({ rule: 'self!=\n  ""', message: 'b' }))],
  ]
  t.strictSame(refusals(withField(text({ allOf: [{ enum: ['a'] }] })), withField(text({ enum: ['a'] }))), [])
  for (const [one, other] of alike)
    t.strictSame(crdChanges(withField(one), withField(other)), [], JSON.stringify(other))
})

t.test('scope and versions', async (t) => {
  const [v1, beta] = [version('v1', OPEN), version('v1beta1', OPEN)]
  const stored = (...storedVersions: string[]) => ({ ...crd([v1, beta]), status: { storedVersions } })
  t.strictSame(refusals(crd([v1]), crd([v1], { scope: 'Cluster' })), ['scope fatal'])
  t.strictSame(refusals(stored('v1beta1', 'v1'), crd([v1])), ['storedVersionRemoval fatal'])
  t.strictSame(refusals(stored('v1'), crd([v1])), ['servedVersionRemoval breaking'])
  t.strictSame(refusals(crd([v1, { ...beta, deprecated: true }]), crd([v1])), [], 'it gave notice')
  t.strictSame(refusals(crd([{ ...v1, subresources: { status: {} } }]), crd([v1])), ['other breaking'])
  const scaled = (scale: object) => crd([{ ...v1, subresources: { status: {}, scale } }])
  const replicas = { specReplicasPath: '.spec.a' }
  t.strictSame(refusals(crd([v1]), scaled(replicas)), [], 'it had no status to write')
  t.strictSame(refusals(scaled(replicas), scaled({ ...replicas, labelSelectorPath: '.status.b' })), [])
  t.strictSame(refusals(scaled(replicas), scaled({ specReplicasPath: '.spec.b' })), ['other breaking'])

  const webhook = { conversion: { strategy: 'Webhook' } }
  const uneven = [version('v2', object({})), version('v1', object({ a: text() }))]
  t.strictSame(refusals(crd(uneven.slice(1)), crd(uneven)), ['fieldRemoval .spec.a'], 'a new version lacks a field')
  t.strictSame(refusals(crd(uneven.slice(1)), crd(uneven, webhook)), [], 'but a webhook converts')
  t.strictSame(refusals(crd(uneven), crd(uneven)), [], 'a flaw that is there already')
  t.strictSame(refusals(crd([v1, beta], webhook), crd([v1, beta])), ['conversion breaking'])
})

t.test('an id accepts exactly the changes that it was given for, and never a fatal one', async (t) => {
  const live = withField(text())
  const judge = (next, ...accepted: string[]) => findingsOf('things', crdChanges(live, next), accepted)
  const next = withField(text({ maxLength: 9 }))
  const { id } = judge(next)[0] as any
  t.equal(
    refusalOf(judge(next)),
    `things v1 .spec.field gains maxLength 9. Existing objects stay valid. To go ahead, add to spec.acceptCrdChanges: ${id}`,
  )
  t.equal(refusalOf(judge(next, id)), undefined)
  t.match(refusalOf(judge(withField(text({ maxLength: 8 })), id)), 'gains maxLength 8')
  const moved = crd(live.spec.versions, { scope: 'Cluster' })
  t.equal(refusalOf(judge(moved, '', id)), 'things changes scope from Namespaced to Cluster')
})
