import { execFile } from 'node:child_process'
import { appendFile, mkdir, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { shellQuote } from '../../../hooks/workspace/layout.ts'
import type { Ref } from '../client.ts'

const userFolder = () => join(homedir(), '.ssh')
const ownFolder = () => join(userFolder(), 'leasehold')
const keyFile = () => join(ownFolder(), 'id_ed25519')
const entryFile = (host: string) => join(ownFolder(), `${host}.conf`)
const INCLUDE = 'Include leasehold/*.conf'

export function hostOf({ name, namespace }: Ref): string {
  return `${name}.${namespace}.leasehold`
}

/** The key that this machine shows to workspaces, made at first use. It opens nothing without the cluster's consent. */
export async function publicKey(): Promise<string> {
  const read = () => readFile(`${keyFile()}.pub`, 'utf8')
  const known = await read().catch(() => undefined)
  if (known) return known
  await mkdir(ownFolder(), { recursive: true, mode: 0o700 })
  const making = promisify(execFile)('ssh-keygen', [
    '-q',
    '-t',
    'ed25519',
    '-N',
    '',
    '-C',
    'leasehold',
    '-f',
    keyFile(),
  ])
  // It then declines to replace a key that is there.
  making.child.stdin?.end()
  const failure = await making.then(
    () => undefined,
    (error) => error,
  )
  return read().catch(() => {
    throw new Error(failure?.code === 'ENOENT' ? 'ssh-keygen is not installed' : `cannot make the key ${keyFile()}`)
  })
}

function quoted(word: string): string {
  if (/^[\w/.:=@+-]+$/.test(word)) return word
  return process.platform === 'win32' ? `"${word}"` : shellQuote(word)
}

/** OpenSSH's settings for a workspace. `proxy` is the command that carries the connection. */
export function sshSettings(user: string, proxy: string[]): string[] {
  if (!/^[\w][\w.-]*$/.test(user)) throw new Error(`the pod names "${user}" as its user, which is no login name`)
  if (proxy.some((word) => /[\r\n]/.test(word))) throw new Error('a line break cannot stand in an ssh configuration')
  const settings = [
    `User ${user}`,
    `ProxyCommand ${proxy.map(quoted).join(' ')}`,
    `IdentityFile "${keyFile()}"`,
    'IdentitiesOnly yes',
    // The API server's certificate vouches for the other end, and a workspace made anew has a new host key.
    'StrictHostKeyChecking no',
    'UserKnownHostsFile /dev/null',
    'LogLevel ERROR',
  ]
  return settings.map((line) => line.replaceAll('%', '%%'))
}

export function sshEntry(host: string, settings: string[]): string {
  return `Host ${host}\n${settings.map((line) => `  ${line}\n`).join('')}`
}

/** Writes the entry to a file of its own, which ~/.ssh/config includes. Returns that file. */
export async function installEntry(host: string, entry: string): Promise<string> {
  await writeFile(entryFile(host), entry, { mode: 0o600 })
  await appendFile(join(userFolder(), 'config'), '', { mode: 0o600 }).catch(() => {})
  // It may be a link into a dotfiles repository.
  const config = await realpath(join(userFolder(), 'config'))
  const before = await readFile(config)
  if (before.includes(INCLUDE)) return entryFile(host)
  // At the top, because below a Host line it would count for that host only. The rename loses nothing in a crash.
  const draft = `${config}.${process.pid}`
  try {
    await writeFile(draft, Buffer.concat([Buffer.from(`${INCLUDE}\n\n`), before]), { mode: (await stat(config)).mode })
    await rename(draft, config)
  } catch (error) {
    throw new Error(
      `cannot change ${config} (${(error as NodeJS.ErrnoException).code}); make its first line: ${INCLUDE}`,
    )
  }
  return entryFile(host)
}

export function removeEntry(host: string): Promise<void> {
  return rm(entryFile(host), { force: true })
}
