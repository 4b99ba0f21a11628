import { defineHook, defineKind, LimitRange, ready, Stall, Type } from '../../src/sdk/index.ts'

// A small hook, so that tests of the server and the files depend on none of our own kinds.

export const Size = defineKind({
  apiVersion: 'toys.example.com/v1',
  kind: 'Size',
  plural: 'sizes',
  namespaced: false,
  description: 'How large a toy is.',
  spec: Type.Object({ cpu: Type.String() }),
  shipped: { default: { cpu: '1' } },
})

export const toyHook = defineHook({
  apiVersion: 'toys.example.com/v1',
  kind: 'ToyBox',
  plural: 'toyboxes',
  namespaced: true,
  description: 'A parent for tests.',
  spec: Type.Object({
    size: Type.String({ default: 'default' }),
    echo: Type.Optional(Type.Unknown()),
    fail: Type.Optional(Type.String()),
    blockMs: Type.Optional(Type.Integer()),
  }),
  example: { echo: "it's $HOME" },
  children: [{ kind: LimitRange }],
  related: [{ kind: Size, select: ({ spec }) => ({ names: [spec.size] }) }],
  sync({ parent: { spec, metadata }, related }) {
    if (spec.fail === 'stall') throw new Stall('Asked', 'as you wished', ['spec', 'fail'])
    if (spec.fail) throw new TypeError(spec.fail)
    if (spec.blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, spec.blockMs)
    const { cpu } = related.require(Size, spec.size, ['spec', 'size']).spec
    const child = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: metadata.name }, cpu, echo: spec.echo }
    return { state: ready(), children: [child] }
  },
  onStall({ parent }) {
    if ((parent.spec as any)?.fail === 'twice') throw new Error('secret from onStall')
    return {}
  },
})

export function toyBox(spec: object = {}, name = 'box') {
  return { apiVersion: 'toys.example.com/v1', kind: 'ToyBox', metadata: { name, namespace: 'default' }, spec }
}
