import type * as Core from 'kubernetes-types/core/v1.js'
import type { Subject } from 'kubernetes-types/rbac/v1.js'
import { clusterRoleOf } from '../../../hooks/tenant/roles.ts'
import { PROFILE_KEYS, PROFILE_SECRET } from '../../../hooks/workspace/index.ts'
import { type Kind, RoleBinding, type Stored, typeOf } from '../../sdk/index.ts'
import type { Client } from '../client.ts'
import { ignoring } from '../errors.ts'
import { whoAmI } from '../identity.ts'
import { parseGitAddress } from '../source/git-url.ts'

type Secret = Stored<Core.Secret>
const Secret: Kind<Secret> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true }

export type ProfileField = keyof typeof PROFILE_KEYS
export type ProfileValues = Partial<Record<ProfileField, string>>

export interface Profile {
  namespace: string
  values: ProfileValues
  /** Undefined until the profile is first stored. */
  resourceVersion?: string
}

const FIELDS = Object.entries(PROFILE_KEYS) as [ProfileField, string][]

export async function readProfile(client: Client, namespace: string): Promise<Profile> {
  const { data = {}, metadata } = (await client.find(Secret, { name: PROFILE_SECRET, namespace })) ?? {}
  const stored = FIELDS.filter(([, key]) => data[key])
  const values = stored.map(([field, key]) => [field, Buffer.from(data[key] as string, 'base64').toString()])
  return { namespace, values: Object.fromEntries(values), resourceVersion: metadata?.resourceVersion }
}

/** Changes the fields that are given, and removes those given as empty. */
export async function writeProfile(client: Client, profile: Profile, changes: ProfileValues): Promise<void> {
  const given = FIELDS.filter(([field]) => changes[field] !== undefined)
  const data = given.map(([field, key]) => [key, Buffer.from(changes[field] as string).toString('base64') || null])
  const { namespace, resourceVersion } = profile
  const metadata = { name: PROFILE_SECRET, namespace, resourceVersion }
  const secret = { ...typeOf(Secret), metadata, data: Object.fromEntries(data.filter(([, v]) => v || resourceVersion)) }
  await (resourceVersion ? client.patch(Secret, metadata, secret) : client.create(Secret, secret))
}

/** Who else could read a profile here. Cluster administrators always can. Undefined when the user may not look. */
export async function othersIn(client: Client, namespace: string): Promise<string[] | undefined> {
  const [{ username }, bindings] = await Promise.all([
    whoAmI(client),
    client.list(RoleBinding, { namespace }).catch(ignoring(403)),
  ])
  const isOther = ({ kind, name, namespace: home = namespace }: Subject) => {
    if (kind === 'ServiceAccount') return home !== namespace && `system:serviceaccount:${home}:${name}` !== username
    return name !== (kind === 'User' ? username : `system:serviceaccounts:${namespace}`)
  }
  const isViewer = ({ roleRef }: RoleBinding) =>
    roleRef.kind === 'ClusterRole' && roleRef.name === clusterRoleOf('viewer')
  const subjects = bindings?.filter((binding) => !isViewer(binding)).flatMap((binding) => binding.subjects ?? [])
  return subjects && [...new Set(subjects.filter(isOther).map(({ kind, name }) => `${kind} ${name}`))]
}

/** `https://host[:port]` from a host's name or any address on it. */
export function gitOrigin(host: string): string {
  const address = host.includes('://') ? host : `https://${host}`
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (!url?.protocol.startsWith('http') || url.username || url.password) {
    throw new Error('--git-host: expected a host, such as github.com, with no user or token in it')
  }
  return url.origin
}

const linesOf = (credentials = '') => credentials.split('\n').filter((line) => line.trim())
const originOf = (line: string) => (URL.canParse(line) ? new URL(line).origin : '')

export function credentialOrigins(credentials: string | undefined): string[] {
  return linesOf(credentials).map(originOf).filter(Boolean)
}

/** Git's credential store with one host's line replaced, or without a token, removed. */
export function withCredential(credentials: string | undefined, origin: string, token?: string, user?: string): string {
  const earlier = linesOf(credentials).find((line) => originOf(line) === origin)
  const others = linesOf(credentials).filter((line) => originOf(line) !== origin)
  // GitHub, GitLab and Gitea take a token under any name. A rotated token keeps the name that it had.
  const name = user ? encodeURIComponent(user) : (earlier && new URL(earlier).username) || 'oauth2'
  const added = token ? [origin.replace('://', () => `://${name}:${encodeURIComponent(token)}@`)] : []
  return [...others, ...added].map((line) => `${line}\n`).join('')
}

/** A private key as OpenSSH wants it. Throws for anything that a workspace could not use, without quoting it. */
export function privateKey(content: string, file: string): string {
  const text = `${content.trim().replace(/\r\n?/g, '\n')}\n`
  const [, kind, body = ''] = /^-----BEGIN ([A-Z ]*)PRIVATE KEY-----\n(.*?)-----END/s.exec(text) ?? []
  if (kind === undefined) throw new Error(`${file} is not a private key in OpenSSH or PEM format`)
  const plainOpenSsh = Buffer.from(body, 'base64').toString('latin1').startsWith('openssh-key-v1\0\0\0\0\x04none')
  if (/ENCRYPTED/.test(kind) || /^Proc-Type:.*ENCRYPTED/.test(body) || (kind === 'OPENSSH ' && !plainOpenSsh)) {
    throw new Error(
      `${file} has a passphrase, which a workspace cannot ask for; make a key for it with ssh-keygen -N ""`,
    )
  }
  return text
}

export const isEmail = (text: string) => /^[^\s<>@]+@[^\s<>@]+$/.test(text)

export function dotfilesUrl(typed: string): string {
  const address = parseGitAddress(typed)
  if (!address || address.url !== address.fetchUrl)
    throw new Error('--dotfiles: expected a Git address without credentials')
  if (address.revision || address.revisionAndPath)
    throw new Error('--dotfiles: expected a repository, without a revision')
  return address.url
}
