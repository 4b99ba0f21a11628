import type { PolicyRule } from 'kubernetes-types/rbac/v1.js'
import { Tier } from '../../../../hooks/tier/index.ts'
import { CONTROLLER_ROLE, controllerRoles, hookRole } from '../../../manifests/rbac.ts'
import { listSome } from '../../../sdk/index.ts'
import type { Client } from '../../client.ts'
import { inParallel } from '../../tenants/collections.ts'
import { listIfServed } from '../kinds.ts'
import { type Finding, fault, orOk, REAPPLY } from './finding.ts'
import type { Account, Survey } from './survey.ts'

interface Right {
  verb: string
  group: string
  resource: string
  subresource?: string | undefined
  name?: string | undefined
}

function rightsIn({ verbs, apiGroups = [], resources = [], resourceNames }: PolicyRule): Right[] {
  const targets = apiGroups.flatMap((group) =>
    resources.flatMap((path) => {
      const [resource = '', subresource] = path.split('/')
      return (resourceNames ?? [undefined]).map((name) => ({ group, resource, subresource, name }))
    }),
  )
  return targets.flatMap((target) => verbs.map((verb) => ({ verb, ...target })))
}

function inWords({ verb, resource, subresource, name }: Right): string {
  return [verb, subresource ? `${resource}/${subresource}` : resource, name].filter(Boolean).join(' ')
}

async function lacking(client: Client, { namespace, name }: Account, rules: PolicyRule[]): Promise<string[]> {
  const user = `system:serviceaccount:${namespace}:${name}`
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`]
  const rights = new Map(rules.flatMap(rightsIn).map((right) => [JSON.stringify(right), right]))
  const refused = await inParallel(rights.values(), async (resourceAttributes) => {
    const { status } = await client.request<{ status: { allowed: boolean } }>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      body: { spec: { user, groups, resourceAttributes } },
    })
    return status.allowed ? [] : [inWords(resourceAttributes)]
  })
  return refused.flat()
}

export async function rights({ client, accounts, enabled }: Survey): Promise<Finding[]> {
  if (accounts.length === 0)
    return [fault(`the ClusterRoleBinding ${CONTROLLER_ROLE} names no ServiceAccount`, REAPPLY)]
  const needed = [...controllerRoles, ...enabled.map(hookRole)].flatMap(({ rules = [] }) => rules)
  const named = (await listIfServed(client, Tier)).flatMap(({ spec }) => spec.roles.map((role) => role.clusterRole))
  const bind = {
    verbs: ['bind'],
    apiGroups: ['rbac.authorization.k8s.io'],
    resources: ['clusterroles'],
    resourceNames: named,
  }
  const cases: [PolicyRule[], string][] = [
    [needed, REAPPLY],
    [
      [bind],
      `a Tier names that role: grant the right in a ClusterRole labelled leasehold.dev/aggregate-to-controller=true`,
    ],
  ]
  const findings: Finding[] = []
  for (const account of accounts) {
    for (const [rules, fix] of cases) {
      const missing = await lacking(client, account, rules)
      if (missing.length > 0)
        findings.push(fault(`${account.namespace}/${account.name} may not ${listSome(missing, 8)}`, fix))
    }
  }
  return orOk(findings, "Metacontroller's account has every right that the hooks need")
}
