export const object = (properties: object, more: object = {}) => ({ type: 'object', properties, ...more })
export const text = (more: object = {}) => ({ type: 'string', ...more })
export const rules = (...all: (string | object)[]) => ({
  'x-kubernetes-validations': all.map((rule) => (typeof rule === 'string' ? { rule } : rule)),
})

export function version(name: string, spec: object, more: object = {}) {
  return { name, served: true, storage: name === 'v1', schema: { openAPIV3Schema: object({ spec }) }, ...more }
}

export function crd(versions: object[], more: object = {}, group = 'example.com'): any {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `things.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind: 'Thing', plural: 'things' }, versions, ...more },
  }
}
