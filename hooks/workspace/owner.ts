import { type AdmissionPolicy, type CelRule, keyedBy, OneOf, type Static, Type } from 'leasehold/sdk'

const name = (description: string) => Type.String({ minLength: 1, maxLength: 253, description })

const Guest = Type.Object({
  kind: OneOf(['User', 'Group'], { description: 'What `name` names.' }),
  name: name('The name as the API server sees it.'),
})
export type Guest = Static<typeof Guest>

export const Ownership = {
  owner: Type.Optional(
    name('The user for whom the gateway opens it. It must be its creator, unless that one may `assign` workspaces.'),
  ),
  sharedWith: Type.Optional(
    Type.Array(Guest, {
      maxItems: 64,
      description: 'Others for whom the gateway opens it. They need their own rights in the namespace too.',
      ...keyedBy('kind', 'name'),
    }),
  ),
}

interface Owned {
  spec: { owner?: string; sharedWith?: Guest[] }
}

/** Whether a workspace opens for someone whom RBAC admits. With no owner, it opens for `sharedWith` alone. */
export function opensFor({ spec }: Owned, { username, groups = [] }: { username: string; groups?: string[] }): boolean {
  const isThem = ({ kind, name }: Guest) => (kind === 'User' ? name === username : groups.includes(name))
  return (spec.owner !== undefined && spec.owner === username) || (spec.sharedWith ?? []).some(isThem)
}

export const OWNER_IS_FIXED: CelRule = {
  rule: 'has(oldSelf.spec.owner) ? has(self.spec.owner) && self.spec.owner == oldSelf.spec.owner : !has(self.spec.owner)',
  message: 'spec.owner is fixed at creation. Add people to spec.sharedWith, or make a new Workspace of the same name',
}

const MAY_ASSIGN =
  "authorizer.group('leasehold.dev').resource('workspaces').namespace(request.namespace).check('assign').allowed()"
const FOR_OWNER = `object.spec.owner == request.userInfo.username || ${MAY_ASSIGN}`

/** Anyone who may edit a Workspace may take people off its list, since they could as well delete it. */
export const ownerPolicy: AdmissionPolicy = {
  name: 'leasehold-workspace-owner',
  match: [{ apiGroups: ['leasehold.dev'], resources: ['workspaces'], operations: ['CREATE', 'UPDATE'] }],
  when: 'has(object.spec.owner)',
  validations: [
    {
      expression: `oldObject != null || ${FOR_OWNER}`,
      message:
        "'the workspace would belong to ' + object.spec.owner + ', and you are ' + request.userInfo.username + ': only its owner or an administrator may create or restore it'",
    },
    {
      expression: `oldObject == null || object.spec.?sharedWith.orValue([]).all(guest, oldObject.spec.?sharedWith.orValue([]).exists(old, old.kind == guest.kind && old.name == guest.name)) || ${FOR_OWNER}`,
      message: "'only its owner, ' + object.spec.owner + ', or an administrator may share this workspace'",
    },
  ],
}
