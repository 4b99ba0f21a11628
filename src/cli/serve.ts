import closeWithGrace from 'close-with-grace'
import { hooks } from '../../hooks/index.ts'
import { renderCurl } from '../server/home.ts'
import { DRAIN_SECONDS } from '../server/limits.ts'
import { createLogger, withoutMessage } from '../server/log.ts'
import { type ServerFlags, startServer } from '../server/server.ts'

export async function serve({ logLevel, ...flags }: ServerFlags & { logLevel: string }): Promise<void> {
  const log = createLogger(logLevel)
  const server = await startServer({ ...flags, hooks, log })
  server.metrics.watchProcess()
  closeWithGrace({ delay: (DRAIN_SECONDS + 2) * 1000, logger: false }, async ({ signal, err }) => {
    if (err) log.fatal({ error: withoutMessage(err) }, 'crashed')
    else log.info({ signal }, 'draining')
    await server.close()
  })
  const { origin, healthOrigin } = server
  log.info({ url: origin, healthUrl: healthOrigin, hooks: hooks.map((hook) => hook.name) }, 'listening')
  // Only a person runs it without a certificate. Elsewhere, the output stays pure JSON.
  if (!flags.tlsCert && hooks[0]) {
    console.log(`\nServing ${origin} with a throwaway certificate. Try:\n\n${renderCurl(hooks[0], server)}\n`)
  }
}
