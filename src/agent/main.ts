import { AGENT_CONFIG, DOOR_CONFIG, DOOR_CONTAINER, DOOR_PORT, POD_UID } from '../../hooks/workspace/layout.ts'

function configIn(variable: string) {
  const text = process.env[variable]
  if (!text) throw new Error(`${variable} is not set: the agent runs only in a workspace's pod`)
  return JSON.parse(text)
}

/** Each mode loads only its own code, which keeps it small in memory. */
async function main(mode: string | undefined): Promise<void> {
  process.on('SIGTERM', () => process.exit(0))
  if (mode !== 'door') return (await import('./set-up.ts')).runAgent(configIn(AGENT_CONFIG), mode)
  // The agent tells the door from the user's programs by this name.
  process.title = DOOR_CONTAINER
  const { createDoor } = await import('./door.ts')
  createDoor(configIn(DOOR_CONFIG), process.env[POD_UID] ?? '').listen(DOOR_PORT)
}

main(process.argv[2])
