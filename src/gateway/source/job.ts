import https from 'node:https'
import { json } from 'node:stream/consumers'
import { HttpsProxyAgent } from 'hpagent'
import type { Part } from '../../client/source/devfile/read.ts'
import { openWeb, resolveSource } from '../../client/source/resolve.ts'
import { checkedWorkspace } from '../../client/workspaces/check.ts'
import { startFence } from './fence.ts'
import { notListed } from './git-hosts.ts'

const ORPHAN_MS = 60_000

export interface Job {
  source: string
  revision?: string
  config?: string
  listed: string[]
  /** The class's variables, for its proxy. */
  classEnv: Record<string, string>
}

export interface Source {
  name: string
  devfile: Part
  file?: string
  warnings: string[]
}

export type Outcome = Source | { fault: string }

async function read({ source, revision, config, listed, classEnv }: Job): Promise<Outcome> {
  const fence = await startFence(listed, classEnv)
  // Git obeys the variables. Our own downloads obey the agent, which exempts not even loopback.
  Object.assign(process.env, { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'http.proxy', GIT_CONFIG_VALUE_0: fence.url })
  https.globalAgent = new HttpsProxyAgent({ proxy: fence.url })
  const web = async (url: URL) => {
    if (url.protocol === 'https:') return openWeb(url)
    throw new Error(`${url.origin}${url.pathname} is not read, because it is not HTTPS`)
  }
  const warnings: string[] = []
  try {
    const { name, devfile, file } = await resolveSource(source, {
      revision,
      config,
      web,
      warn: (text) => warnings.push(text),
    })
    checkedWorkspace({ name }, devfile)
    return { name, devfile, file, warnings }
  } catch (error) {
    return { fault: fence.refused ? notListed(fence.refused, listed) : (fence.fault ?? (error as Error).message) }
  }
}

/** The whole life of the process that reads one source: a Job on standard input, its Outcome on standard output. */
export async function runJob(): Promise<void> {
  // In case the gateway has died, and cannot end this process and its Git.
  setTimeout(() => process.kill(-process.pid, 'SIGKILL'), ORPHAN_MS)
  const outcome = await read((await json(process.stdin)) as Job)
  process.stdout.write(JSON.stringify(outcome), () => process.exit())
}
