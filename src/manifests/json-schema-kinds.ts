import {
  type CelRule,
  type CustomKind,
  DnsLabel,
  DnsName,
  type Hook,
  MapOf,
  OPEN,
  type TObject,
  Type,
} from 'leasehold/sdk'
import { customResourceDefinition, kindsOf } from './crd.ts'

/** As much of a structural schema as its readers here need. */
export interface Structural {
  type?: string
  description?: string
  default?: unknown
  required?: string[]
  properties?: Record<string, Structural>
  additionalProperties?: Structural
  items?: Structural
  'x-kubernetes-validations'?: CelRule[]
  [keyword: string]: unknown
}

export interface InstalledKind {
  kind: CustomKind
  /** Its own hook, if it has one. */
  hook: Hook | undefined
  /** The hook whose manifests hold its CRD. */
  broughtBy: Hook
  /** Exactly what the API server is given. */
  schema: Structural
}

export function installedKinds(hooks: readonly Hook[]): InstalledKind[] {
  return hooks.flatMap((broughtBy) =>
    kindsOf(broughtBy, hooks).map((kind) => {
      const hook = kind === broughtBy.parent ? broughtBy : undefined
      const { versions } = customResourceDefinition(kind, hook).spec as {
        versions: [{ schema: { openAPIV3Schema: Structural } }]
      }
      return { kind, hook, broughtBy, schema: versions[0].schema.openAPIV3Schema }
    }),
  )
}

const SET_BY_OTHERS =
  'generateName selfLink uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields'

const LabelValue = Type.String({
  pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$',
  expected: 'at most 63 letters, digits, and inner - _ or .',
})

/** A CRD says nothing of metadata, which the API server checks by itself. */
export function metadataSchema({ hook }: InstalledKind): TObject {
  return Type.Object({
    name: (hook ? DnsLabel : DnsName)({ description: 'Its name.' }),
    namespace: Type.Optional(DnsLabel({ description: 'Its namespace. A cluster-scoped object has none.' })),
    labels: Type.Optional(MapOf(LabelValue)),
    annotations: Type.Optional(MapOf(Type.String())),
    ...Object.fromEntries(SET_BY_OTHERS.split(' ').map((field) => [field, Type.Optional(Type.Unknown(OPEN))])),
  })
}
