import { setFlagsFromString } from 'node:v8'
import closeWithGrace from 'close-with-grace'
import type { GatewayFlags } from '../gateway/flags.ts'
import { openHub } from '../gateway/fleet/index.ts'
import { startGateway } from '../gateway/gateway.ts'
import { gitHost } from '../gateway/source/git-hosts.ts'
import { openWorkspaces } from '../gateway/workspaces/index.ts'
import { createLogger, withoutMessage } from '../server/log.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'

const DEFAULTS = { sessionNamespace: 'leasehold-sessions', sessionHours: 168, host: '127.0.0.1', port: 8080 }
const GRACE_MS = 20_000

export async function serveGateway(given: GatewayFlags & ClusterOptions): Promise<void> {
  // V8 sizes its heap for the machine, and would let it grow to four times what is live. Maglev never returns its scratch memory.
  for (const flag of ['--heap-growing-percent=80', '--no-maglev']) setFlagsFromString(flag)
  const flags = { ...DEFAULTS, ...given, gitHosts: given.gitHosts?.map(gitHost) ?? [] }
  const log = createLogger('info')
  const { client: account } = await connect(given)
  const program = process.argv[1] as string
  const gateway = await startGateway({ flags, account, openSite: flags.hub ? openHub : openWorkspaces, program, log })
  gateway.metrics.watchProcess()
  closeWithGrace({ delay: GRACE_MS, logger: false }, async ({ signal, err }) => {
    if (err) log.fatal({ error: withoutMessage(err) }, 'crashed')
    else log.info({ signal }, 'draining')
    await gateway.close()
  })
  log.info({ url: gateway.hosts.home, port: gateway.port, publicKeys: gateway.keys.publicKeys }, 'listening')
}
