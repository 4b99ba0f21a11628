import { readFile } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { endianness, release } from 'node:os'

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6']
/** The kernel's table can skip a line that moves while it is read. */
const READINGS = 3

/** Linux tells whose a socket is. Under WSL the browser runs on Windows, where that table does not reach. */
export const KNOWS_PEERS = process.platform === 'linux' && !/microsoft/i.test(release())

/** 127.0.0.1 and a port, as the table writes them. An IPv4 address in an IPv6 socket ends the same way. */
function entryFor(port = 0): string {
  return `${endianness() === 'LE' ? '0100007F' : '7F000001'}:${port.toString(16).toUpperCase().padStart(4, '0')}`
}

/** The user at the other end of a connection within 127.0.0.1. Undefined when it has none any more. */
export async function peerUser({ remoteAddress, remotePort, localPort }: Socket): Promise<number | undefined> {
  if (remoteAddress !== '127.0.0.1') return undefined
  const [theirs, ours] = [entryFor(remotePort), entryFor(localPort)]
  for (let reading = 0; reading < READINGS * TABLES.length; reading++) {
    const table = await readFile(TABLES[reading % TABLES.length] as string, 'latin1').catch(() => '')
    for (const line of table.split('\n').filter((each) => each.includes(theirs))) {
      const [, local, remote, , , , , uid, , inode] = line.trim().split(/\s+/)
      // A closed socket has no inode, and shows as root's.
      if (local?.endsWith(theirs) && remote?.endsWith(ours) && inode !== '0') return Number(uid)
    }
  }
  return undefined
}
