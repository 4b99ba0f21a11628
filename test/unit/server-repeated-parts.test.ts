import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import t from 'tap'
import { RepeatedParts } from '../../src/server/repeated-parts.ts'
import { ROOT } from '../support/programs.ts'

const call = (related: unknown, parent: unknown = {}) =>
  Buffer.from(JSON.stringify({ controller: {}, parent, children: {}, related, finalizing: false }))

t.test("Metacontroller's calls take the short way, and read as JSON.parse reads them", async (t) => {
  const parts = new RepeatedParts()
  const folder = join(ROOT, 'test/fixtures/hook-requests')
  for (const file of [...readdirSync(folder), ...readdirSync(folder)]) {
    const body = readFileSync(join(folder, file))
    t.ok(isDeepStrictEqual(parts.parse(body), JSON.parse(body.toString())), file)
  }
})

t.test('related objects are shared only while identical, and cannot be changed', async (t) => {
  const parts = new RepeatedParts()
  const relatedOf = (...args: Parameters<typeof call>) => (parts.parse(call(...args)) as any).related
  const first = relatedOf({ a: [1] }, { name: 'one' })
  t.equal(relatedOf({ a: [1] }, { name: 'another' }), first)
  t.same(relatedOf({ a: [2] }), { a: [2] })
  t.throws(() => first.a.push(2), TypeError)
  for (let other = 0; other < 100; other++) relatedOf({ other })
  t.not(relatedOf({ a: [1] }), first, 'only so many are remembered')
})

t.test('whatever the body, it gives what JSON.parse gives, or nothing', async (t) => {
  const key = fc.constantFrom('a', 'controller', 'parent', 'related', '__proto__', ',"related":', 'é')
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, key, fc.array(tie('value'), { maxLength: 2 }), fc.dictionary(key, tie('value'))),
  }))
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', '', '{', '}', ',', '"', ',"related":1', ',"parent":1'))
  const parts = new RepeatedParts()
  let taken = 0
  const property = fc.property(
    value,
    value,
    value,
    fc.option(edit, { freq: 2 }),
    (controller, parent, related, edit) => {
      let text = JSON.stringify({ controller, parent, related })
      if (edit) text = text.slice(0, edit[0] % text.length) + edit[2] + text.slice((edit[0] % text.length) + edit[1])
      const result = parts.parse(Buffer.from(text))
      taken += Number(result !== undefined)
      return result === undefined || JSON.stringify(result) === JSON.stringify(JSON.parse(text))
    },
  )
  fc.assert(property, { seed: 1, numRuns: 5000 })
  t.ok(taken > 1000, `${taken} bodies took the short way`)
})
