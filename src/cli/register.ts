import { setTimeout as sleep } from 'node:timers/promises'
import { hooks } from '../../hooks/index.ts'
import { isApiError, UnreachableError } from '../client/errors.ts'
import { register } from '../client/register.ts'
import type { Instance } from '../manifests/instance.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { enabledHooks, hookUrl } from './manifests.ts'

interface RegisterFlags extends ClusterOptions {
  url: string
  with?: string[]
  instance: Instance
  wait: number
}

export async function registerCommand(flags: RegisterFlags): Promise<void> {
  const registration = { hooks, enabled: enabledHooks(flags.with), url: hookUrl(flags.url), instance: flags.instance }
  const { client } = await connect(flags)
  const deadline = Date.now() + flags.wait * 1000
  for (let told = ''; ; await sleep(500)) {
    try {
      for (const name of await register(client, registration)) console.log(`${name} applied`)
      return
    } catch (error) {
      // Its CRDs and rights may be arriving at this moment.
      if (!(isApiError(error) || error instanceof UnreachableError) || Date.now() >= deadline) throw error
      if (error.message !== told) console.error(`waiting: ${error.message}`)
      told = error.message
    }
  }
}
