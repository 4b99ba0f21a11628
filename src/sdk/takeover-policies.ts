import { type AdmissionPolicy, celAnnotation, celIsManager, celLabel, celString, matchKind } from './admission.ts'
import { CONTROLLER_UID, LAST_APPLIED } from './holding.ts'
import type { ChildRule } from './hook.ts'
import type { Kind } from './objects.ts'

interface Subject {
  parent: Kind
  label: string
  /** Policy names start with this. */
  prefix: string
  children: readonly ChildRule[]
}

const owners = (object: string) => `${object}.metadata.?ownerReferences.orValue([])`

/** CEL that is true when the owner reference `o` is to a parent of this kind. */
function isParent({ apiVersion, kind }: Kind): string {
  return `(o.kind == ${celString(kind)} && o.apiVersion == ${celString(apiVersion)})`
}

/** Server-side apply would otherwise give any object of the right name to the parent, and delete it with the parent. */
function noTakeover({ parent, label, prefix, children }: Subject): AdmissionPolicy {
  const [now, before] = [celLabel('object', label), celLabel('oldObject', label)]
  const labelled = `${now} == o.name && (${before} == o.name || ${owners('oldObject')}.exists(p, p.uid == o.uid))`
  // Refusing to let Metacontroller adopt a stray would fail every sync of the parent. The SDK sets strays aside instead.
  const stray = `${celLabel('oldObject', CONTROLLER_UID)} == o.uid && ${now} == ${before}`
  return {
    name: `${prefix}-no-takeover`,
    match: children.map(({ kind }) => matchKind(kind, ['UPDATE'])),
    labelled: [CONTROLLER_UID],
    when: `${owners('object')} != ${owners('oldObject')} || ${now} != ${before}`,
    validations: [
      {
        expression: `${owners('object')}.all(o, !${isParent(parent)} || ${labelled} || ${stray})`,
        message: celString(
          `an object can belong to a ${parent.kind} only once, and while, it is labelled ${label}=<its name>`,
        ),
      },
    ],
  }
}

/** Those through which metadata can be written. */
function subresourcesOf({ kind, ownStatusPolicy }: ChildRule): string[] {
  if (ownStatusPolicy) return []
  return kind.plural === 'namespaces' ? ['status', 'finalize'] : ['status']
}

/** Metacontroller shows a parent every object that carries its marks, so only managers may write them. */
function reservedMarks({ parent, label, prefix, children }: Subject): AdmissionPolicy {
  // An empty value is not an absent label: a selector for the key alone would match it.
  const parentLabel = (object: string) => `${object}.metadata.?labels[?${celString(label)}]`
  const marked = (object: string) =>
    `${celLabel(object, CONTROLLER_UID)} != '' || ${parentLabel(object)}.hasValue() || ${owners(object)}.exists(o, ${isParent(parent)})`
  const changed = ['labels', 'annotations', 'ownerReferences'].map(
    (f) => `object.metadata.?${f} != oldObject.metadata.?${f}`,
  )
  const old = (expression: string, otherwise: string) => `oldObject == null ? ${otherwise} : ${expression}`
  const relinkable = children.filter((child) => child.relinkable).map(({ kind }) => celString(kind.kind))
  const exceptions = [
    `variables.uid == '' && variables.oldParent == ''`,
    // Jobs put the same label on their pods.
    `request.kind.kind == 'Pod' && variables.owners.exists(o, o.?controller.orValue(false) && !${isParent(parent)})`,
    // A Job with no labels of its own takes those of its pods.
    ...(children.some(({ kind }) => kind.plural === 'jobs') ? ['variables.uid == object.metadata.uid'] : []),
    // One that has the label already was some hook's child, perhaps another's with the same kind of children.
    ...relinkable.map(
      (kind) =>
        `request.kind.kind == ${kind} && (variables.oldParent != '' || (${old(celLabel('oldObject', CONTROLLER_UID), "''")}) != '') && !variables.owners.exists(o, o.?controller.orValue(false))`,
    ),
  ]
  return {
    name: `${prefix}-reserved`,
    match: children.map((child) => matchKind(child.kind, ['CREATE', 'UPDATE'], subresourcesOf(child))),
    // A bare owner reference only has Metacontroller release the object. That is worth a look at every request only
    // where it could be done from any namespace, to hold up someone else's parent.
    labelled: parent.namespaced ? [CONTROLLER_UID, label] : undefined,
    when: `(${marked('object')} || oldObject != null && (${marked('oldObject')})) && (oldObject == null || ${changed.join(' || ')}) && !${celIsManager(parent)}`,
    variables: {
      uid: celLabel('object', CONTROLLER_UID),
      oldParent: old(celLabel('oldObject', label), "''"),
      owners: owners('object'),
      oldOwners: old(owners('oldObject'), '[]'),
    },
    validations: [
      {
        expression: old(
          `${parentLabel('object')} == ${parentLabel('oldObject')}`,
          `!${parentLabel('object')}.hasValue()`,
        ),
        message: celString(`only administrators may set or change the label ${label}`),
      },
      {
        expression: [`variables.uid == (${old(celLabel('oldObject', CONTROLLER_UID), "''")})`, ...exceptions].join(
          ' || ',
        ),
        message: celString(`the label ${CONTROLLER_UID} is reserved for Metacontroller`),
      },
      {
        expression: `variables.oldParent != '' ? variables.owners == variables.oldOwners : variables.owners.all(o, !${isParent(parent)} || o in variables.oldOwners)`,
        message: celString(
          `only administrators may change the owner references that tie an object to a ${parent.kind}`,
        ),
      },
      {
        expression: `variables.oldParent == '' || ${celAnnotation('object', LAST_APPLIED)} == ${celAnnotation('oldObject', LAST_APPLIED)}`,
        message: celString(`the annotation ${LAST_APPLIED} is reserved for Metacontroller`),
      },
    ],
  }
}

export function takeoverPolicies(subject: Subject): AdmissionPolicy[] {
  return subject.children.length > 0 ? [noTakeover(subject), reservedMarks(subject)] : []
}
