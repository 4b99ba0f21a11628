import type { LabelSelector } from 'kubernetes-types/meta/v1.js'
import { type AdmissionPolicy, celIsManager, celLabel, celString, type Hook, matchKind } from 'leasehold/sdk'

/** On a CompositeController: whose it is. On a parent: `canary` moves it to the canary. */
export const INSTANCE_LABEL = 'leasehold.dev/instance'
export const INSTANCES = ['stable', 'canary'] as const
export type Instance = (typeof INSTANCES)[number]

export function controllerName({ installName }: Hook, instance: Instance): string {
  return instance === 'stable' ? installName : `${installName}-${instance}`
}

/** The two are complementary, so that a mistyped value leaves a parent served. */
export function parentSelector(instance: Instance): LabelSelector {
  return {
    matchExpressions: [{ key: INSTANCE_LABEL, operator: instance === 'canary' ? 'In' : 'NotIn', values: ['canary'] }],
  }
}

/** Where no canary runs, the label would put a parent beyond every controller, and so beyond revocation and limits. */
export function instancePolicy({ installName, parent }: Hook): AdmissionPolicy {
  const before = `(oldObject == null ? '' : ${celLabel('oldObject', INSTANCE_LABEL)})`
  return {
    name: `${installName}-instance`,
    match: [matchKind(parent, ['CREATE', 'UPDATE'])],
    labelled: [INSTANCE_LABEL],
    validations: [
      {
        expression: `${celLabel('object', INSTANCE_LABEL)} == ${before} || ${celIsManager(parent)}`,
        message: celString(`only administrators may set or change the label ${INSTANCE_LABEL}`),
      },
    ],
  }
}
