import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { rootCertificates } from 'node:tls'
import type { WorkspaceClass } from '../../../hooks/workspace/index.ts'
import { shellQuote } from '../../../hooks/workspace/layout.ts'
import { classEnv } from '../../../hooks/workspace/network.ts'
import type { ProfileValues } from '../../client/workspaces/profile.ts'
import { Refusal } from '../../server/refusal.ts'
import { withoutFlags } from '../pages/failure.ts'
import type { Fields } from '../pages/forms.ts'
import { rateLimit, tooMany } from '../rate-limit.ts'
import type { Context } from '../site.ts'
import { refuseUnlisted } from './git-hosts.ts'
import type { Job, Outcome, Source } from './job.ts'

const AT_ONCE = 3
const MOST_WAITING = 50
const MOST_A_MINUTE = 20
const SECONDS = 45
const MOST_MIB = 128
/** Sealed into a form, it has to fit in a request. */
const MOST_OUTCOME_BYTES = 300 * 1024
const IN_REPOSITORY = /^(?!.*\.\.)[\w.][\w./-]*$/

const GIT_CONFIG = `[credential]
helper = store
[fetch]
unpackLimit = 1
[gc]
auto = 0
[maintenance]
auto = false
`

/** A home folder with this visitor's credentials alone, and the whole environment of the process that uses it. */
async function furnish(
  home: string,
  { credentials = '', sshKey, knownHosts = '' }: ProfileValues,
  authorities?: string,
) {
  const write = (name: string, text: string) =>
    writeFile(join(home, name), text, { mode: 0o600 }).then(() => join(home, name))
  await Promise.all([
    write('.gitconfig', GIT_CONFIG),
    write('.git-credentials', credentials),
    mkdir(join(home, 'empty')),
  ])
  const settings = [
    'BatchMode=yes',
    'IdentitiesOnly=yes',
    'StrictHostKeyChecking=accept-new',
    `UserKnownHostsFile=${await write('known-hosts', knownHosts)}`,
  ]
  const ssh = [
    'ssh',
    '-F',
    '/dev/null',
    '-i',
    await write('key', sshKey ?? ''),
    ...settings.flatMap((each) => ['-o', each]),
  ]
  const bundle = authorities && (await write('ca.pem', [...rootCertificates, authorities].join('\n')))
  return {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: home,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'https:ssh',
    GIT_ALLOC_LIMIT: '64m',
    GIT_SSH_COMMAND: ssh.map(shellQuote).join(' '),
    ...(bundle && { GIT_SSL_CAINFO: bundle, NODE_EXTRA_CA_CERTS: bundle }),
  }
}

/** In a process of its own, so that a hostile repository costs no open connection its time or memory. */
async function run(job: Job, program: string, home: string, env: NodeJS.ProcessEnv): Promise<Outcome> {
  const command = [process.execPath, '--max-old-space-size=128', program, 'gateway-read']
  const limited = `ulimit -c 0 && ulimit -f ${MOST_MIB * 2048} && exec "$@"`
  const child = spawn('/bin/sh', ['-c', limited, 'sh', ...command], {
    cwd: join(home, 'empty'),
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  await once(child, 'spawn')
  const end = () => {
    try {
      process.kill(-(child.pid as number), 'SIGKILL')
    } catch {
      // It has ended, and so has each Git that it ran.
    }
  }
  const timer = setTimeout(end, SECONDS * 1000)
  child.stdin.on('error', () => {}).end(JSON.stringify(job))
  let text = ''
  try {
    for await (const chunk of child.stdout.setEncoding('utf8')) {
      text += chunk
      if (text.length > MOST_OUTCOME_BYTES) return { fault: 'The configuration is too large.' }
    }
    return JSON.parse(text)
  } catch {
    return { fault: `The repository is too large or too slow: the limits are ${MOST_MIB} MiB and ${SECONDS} seconds.` }
  } finally {
    clearTimeout(timer)
    end()
  }
}

function explained(fault: string, lacksAuthorities: boolean): string {
  if (/could not read Username|Authentication failed|Permission denied \(/i.test(fault)) {
    return 'The Git host wants credentials, or has no such repository. Store a token or key for it under Settings.'
  }
  if (lacksAuthorities && /certificate/i.test(fault)) {
    return "The Git host's certificate is not trusted. An administrator must give the gateway this class's CA."
  }
  return fault.includes('several configurations') ? fault.replaceAll('--config ', '') : withoutFlags(fault)
}

/** Reads repositories for visitors: a few at a time, and one for each of them. */
export class SourceReader {
  readonly #context: Pick<Context, 'flags' | 'program'>
  readonly #count: (username: string) => void
  readonly #reading = new Set<string>()
  readonly #waiting: (() => void)[] = []

  constructor(context: Pick<Context, 'flags' | 'program' | 'now'>) {
    this.#context = context
    this.#count = rateLimit(MOST_A_MINUTE, 'repositories were read', context.now)
  }

  async read(
    username: string,
    fields: Fields,
    workspaceClass: WorkspaceClass,
    profile: ProfileValues,
  ): Promise<Source> {
    const { url = '', revision, config } = fields
    const listed = this.#context.flags.gitHosts
    refuseUnlisted(url, listed, classEnv(workspaceClass.spec))
    if (config && !IN_REPOSITORY.test(config))
      throw new Refusal(400, 'The configuration file must be a path in the repository.')
    if (this.#reading.has(username) || this.#waiting.length >= MOST_WAITING)
      throw tooMany('repositories are being read')
    this.#count(username)
    const job = {
      source: url,
      revision: revision || undefined,
      config: config || undefined,
      listed,
      classEnv: classEnv(workspaceClass.spec),
    }
    if (this.#reading.add(username).size > AT_ONCE) await new Promise<void>((resolve) => this.#waiting.push(resolve))
    try {
      return await this.#read(job, workspaceClass, profile)
    } finally {
      this.#reading.delete(username)
      this.#waiting.shift()?.()
    }
  }

  async #read(job: Job, { metadata, spec }: WorkspaceClass, profile: ProfileValues): Promise<Source> {
    const { flags, program } = this.#context
    const file = flags.trustDir && spec.trust && join(flags.trustDir, `${metadata.name}.pem`)
    const authorities = file ? await readFile(file, 'utf8').catch(() => undefined) : undefined
    const home = await mkdtemp(join(tmpdir(), 'leasehold-source-'))
    try {
      const outcome = await run(job, program, home, await furnish(home, profile, authorities))
      if ('fault' in outcome) throw new Refusal(422, explained(outcome.fault, Boolean(spec.trust && !authorities)))
      return outcome
    } finally {
      await rm(home, { recursive: true, force: true, maxRetries: 3 })
    }
  }
}
