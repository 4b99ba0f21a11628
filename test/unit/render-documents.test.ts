import t from 'tap'
import { parseDocuments } from '../../src/files/index.ts'
import { renderDocuments } from '../../src/files/render-documents.ts'
import { NOW } from '../support/hook-server.ts'
import { toyHook } from '../support/toy-hook.ts'

const object = (kind: string, metadata: string, spec = '{}') =>
  `apiVersion: toys.example.com/v1\nkind: ${kind}\nmetadata: {${metadata}}\nspec: ${spec}\n`
const renderAll = (...texts: string[]) => renderDocuments([toyHook], parseDocuments(texts.join('---\n'), 'f'), NOW)

t.test('each parent gets the related object that it names, wherever that stands', async (t) => {
  const { parents, skipped, errors } = renderAll(
    object('ToyBox', 'name: a', '{size: big}'),
    object('ToyBox', 'name: a, namespace: other'),
    'apiVersion: v1\nkind: ConfigMap\n',
    object('Size', 'name: big, namespace: from-kustomize', '{cpu: "8"}'),
    object('Size', 'name: default', '{cpu: "2"}'),
  )
  t.same(errors, [])
  t.match(parents, [
    { children: [{ metadata: { namespace: 'default' }, cpu: '8' }] },
    { children: [{ metadata: { namespace: 'other' }, cpu: '2' }] },
  ])
  t.same(
    skipped.map((document) => document.locate().line),
    [11],
  )
})

t.test('each fault is reported once, at its line', async (t) => {
  const box = object('ToyBox', 'name: a', '{size: big}')
  const cases: [string[], RegExp][] = [
    [[box], /^f:4:8: ToyBox a: spec.size: Size "big" does not exist \(SizeNotFound\)$/],
    [[box, object('Size', 'name: big', '{cpu: 8}')], /^f:9:8: Size big: spec.cpu: expected string/],
    [[box, object('Size', 'name: big', '{cpus: "8"}')], /^f:9:8: Size big: spec.cpus: unknown field/],
    [[box, object('ToyBox', 'name: a, namespace: default')], /^f:6:1: ToyBox default\/a is also defined at f:1$/],
    [[object('Toybox', 'name: a')], /^f:2:1: unknown kind "Toybox"; expected one of ToyBox, Size$/],
    [[box.replace('/v1', '/v2')], /^f:1:1: a ToyBox has apiVersion toys.example.com\/v1$/],
    [[box.replace('/v1', '')], /^f:1:1: a ToyBox has apiVersion/],
    [[object('ToyBox', '')], /^f:3:1: metadata.name is required$/],
    [[object('ToyBox', 'name: 123')], /^f:3:12: metadata.name must be text; quote it$/],
    [[object('ToyBox', 'name: a, labels: {b: no}')], /metadata.labels.b must be text/],
    [[object('ToyBox', 'name: a, labels: [b]')], /metadata.labels must be a map/],
    [['kind: ToyBox\n'], /^f:1:1: apiVersion is required$/],
    [['- a\n'], /^f:1:1: expected an object/],
  ]
  for (const [texts, message] of cases) {
    const { parents, errors } = renderAll(...texts)
    t.match(errors[0], { message }, String(message))
    t.same([parents.length, errors.length], [0, 1])
  }
})
