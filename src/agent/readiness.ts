import { createServer } from 'node:http'
import { AGENT_PORT } from '../../hooks/workspace/layout.ts'

/** Just under the probe's timeout. */
const HOLD_MILLISECONDS = 900

/** Answers the kubelet's probe, and nothing else. Returns the function that declares the workspace ready. */
export function serveReadiness(): () => void {
  let ready = false
  const waiting = new Set<() => void>()
  const server = createServer((_request, response) => {
    const answer = () => {
      waiting.delete(answer)
      if (!response.headersSent) response.writeHead(ready ? 200 : 503).end()
    }
    if (ready) return answer()
    // Held open, so that the kubelet hears the moment we are ready and not at its next probe.
    waiting.add(answer)
    setTimeout(answer, HOLD_MILLISECONDS)
  })
  server.maxConnections = 64
  server.setTimeout(5000).listen(AGENT_PORT)
  return () => {
    ready = true
    for (const answer of waiting) answer()
  }
}
