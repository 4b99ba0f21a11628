import { readFile } from 'node:fs/promises'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { askGit } from '../client/source/git.ts'
import {
  credentialOrigins,
  dotfilesUrl,
  gitOrigin,
  isEmail,
  othersIn,
  type Profile,
  type ProfileValues,
  privateKey,
  readProfile,
  withCredential,
  writeProfile,
} from '../client/workspaces/profile.ts'
import { asFileError } from '../files/disk.ts'
import { listSome } from '../sdk/objects.ts'
import type { ClusterOptions } from './cluster-options.ts'
import { confirm } from './confirm.ts'
import { formatTable } from './table.ts'
import { dryRunNote, say, warn } from './workspace-output.ts'
import { UNSETTABLE } from './workspace-profile-commands.ts'
import { openSession, type Session } from './workspace-session.ts'

interface SetOptions extends ClusterOptions, Omit<ProfileValues, 'credentials'> {
  gitHost?: string
  gitUser?: string
  token?: unknown
  tokenStdin?: boolean
  yes?: boolean
}

function checkFlags({ token, gitHost, gitUser, tokenStdin, email, sshKey }: SetOptions): void {
  if (token !== undefined) {
    throw new Error(
      'a token on the command line stays in your history; pass --git-host alone, and type or pipe the token',
    )
  }
  if (!gitHost && (gitUser || tokenStdin)) throw new Error('a token needs --git-host, the one host that it is sent to')
  if (email && !isEmail(email)) throw new Error('--email: expected an address, such as dev@example.com')
  if (sshKey?.includes('PRIVATE KEY')) throw new Error("--ssh-key: expected the key's file, not the key")
}

async function readText(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error) => Promise.reject(asFileError(file, error)))
  return new TextDecoder().decode(bytes)
}

/** Asks at the terminal, and does not show what is typed. */
async function askHidden(question: string): Promise<string> {
  const prompt = createInterface({ input: process.stdin, terminal: true, historySize: 0 })
  process.stderr.write(question)
  const typed = await new Promise<string>((resolve) => prompt.on('line', resolve).on('close', () => resolve('')))
  prompt.close()
  process.stderr.write('\n')
  return typed
}

async function readToken(origin: string, { tokenStdin }: SetOptions): Promise<string> {
  const typed = await (process.stdin.isTTY && !tokenStdin ? askHidden(`Token for ${origin}: `) : text(process.stdin))
  const token = typed.trim()
  if (!token || /[\r\n]/.test(token)) throw new Error('expected one line with the token, on standard input')
  return token
}

async function confirmSharing({ client, namespace }: Session, hasSecrets: boolean, { yes, dryRun }: SetOptions) {
  const others = await othersIn(client, namespace)
  if (others?.length === 0) return
  const shared = others ? `${namespace} is shared with ${listSome(others)}` : `${namespace} may be shared`
  if (!hasSecrets) return warn(`${shared}, and all its workspaces use this profile`)
  warn(`${shared}. They could read these credentials, and all its workspaces would use them`)
  await confirm('Store them there anyway?', { yes: yes || dryRun !== undefined })
}

function printProfile({ values }: Profile): void {
  const tokens = credentialOrigins(values.credentials).map((origin) => ['token', `stored for ${origin}`])
  const rows = Object.entries(UNSETTABLE).flatMap(([part, field]) => {
    if (field === 'credentials') return tokens
    return values[field] ? [[part, field === 'sshKey' || field === 'knownHosts' ? 'stored' : values[field]]] : []
  })
  if (rows.length > 0) console.log(formatTable(rows))
}

async function store({ client, options }: Session, profile: Profile, changes: ProfileValues): Promise<void> {
  if (options.dryRun !== 'client') await writeProfile(client, profile, changes)
  const given = Object.entries(changes).filter(([, value]) => value !== undefined)
  say(`The profile in ${profile.namespace} is now${dryRunNote(options)}:`)
  printProfile({ ...profile, values: { ...profile.values, ...Object.fromEntries(given) } })
}

export async function setProfile(options: SetOptions): Promise<void> {
  checkFlags(options)
  const origin = options.gitHost && gitOrigin(options.gitHost)
  const changes: ProfileValues = {
    sshKey: options.sshKey && privateKey(await readText(options.sshKey), options.sshKey),
    knownHosts: options.knownHosts && (await readText(options.knownHosts)).replace(/\r\n/g, '\n'),
    dotfiles: options.dotfiles && dotfilesUrl(options.dotfiles),
  }
  const session = await openSession(options)
  const profile = await readProfile(session.client, session.namespace)
  for (const field of ['name', 'email'] as const) {
    const first = profile.resourceVersion === undefined
    changes[field] = options[field] ?? (first ? await askGit(['config', `user.${field}`]) : undefined)
  }
  if (!origin && Object.values(changes).every((value) => value === undefined)) {
    throw new Error('nothing to store; see `leasehold profile set --help`')
  }
  await confirmSharing(session, Boolean(origin || changes.sshKey), options)
  if (origin) {
    const token = await readToken(origin, options)
    changes.credentials = withCredential(profile.values.credentials, origin, token, options.gitUser)
  }
  await store(session, profile, changes)
}

export async function showProfile(options: ClusterOptions): Promise<void> {
  const { client, namespace } = await openSession(options)
  const profile = await readProfile(client, namespace)
  if (Object.keys(profile.values).length === 0) say(`There is no profile in ${namespace}.`)
  printProfile(profile)
}

export async function unsetProfile(parts: (keyof typeof UNSETTABLE)[], options: ClusterOptions & { gitHost?: string }) {
  const session = await openSession(options)
  const profile = await readProfile(session.client, session.namespace)
  if (!profile.resourceVersion) return say(`There is no profile in ${session.namespace}.`)
  const changes: ProfileValues = Object.fromEntries(parts.map((part) => [UNSETTABLE[part], '']))
  if (options.gitHost && parts.includes('token')) {
    changes.credentials = withCredential(profile.values.credentials, gitOrigin(options.gitHost))
  }
  await store(session, profile, changes)
}
