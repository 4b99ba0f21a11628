import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { DOOR_CONTAINER } from '../../hooks/workspace/layout.ts'

// The pod shares one process namespace and one network, so /proc shows all its containers.

/** What the pod has done so far. Counters only grow, each under the name of its process or connection. */
export interface Sample {
  /** In milliseconds, as are all times here. */
  time: number
  cpuMilliseconds: Map<string, number>
  /** Processes that want a CPU, or wait for a disk. */
  unfinished: Set<string>
  /** Sent to the editor and to SSH. */
  inputBytes: Map<string, number>
  networkBytes: number
  /** The latest key in a terminal, or SSH login. */
  lastInput: number
  keptAwake: boolean
}

export interface Sources {
  proc: string
  /** Where serve-ssh keeps its log and its connections. */
  run: string
  editorPort: number
  /** The program that counts what each connection to a port has received. */
  receivedBytes: string
}

const MILLISECONDS_PER_TICK = 10
const PTY_MAJOR = 136

/** A process can end while it is read. Any other fault is the caller's to see. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw error
  }
}

const textOf = (path: string) => unlessGone(() => readFileSync(path, 'utf8')) ?? ''

/** All but the agent and its helpers. See proc_pid_stat(5). */
function processesIn(proc: string) {
  return readdirSync(proc)
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const [, name, rest] = /^\d+ \((.*)\) (.*)$/s.exec(textOf(`${proc}/${pid}/stat`)) ?? []
      const [state, ...numbers] = rest?.split(' ') ?? []
      const field = (number: number) => Number(numbers[number - 4])
      if (!state || Number(pid) === process.pid || field(4) === process.pid) return []
      // With those of the children that it has waited for, because a build's compilers are gone between two samples.
      const ticks = field(14) + field(15) + field(16) + field(17)
      return { pid, id: `${pid}@${field(22)}`, name, state, terminal: field(7), ticks }
    })
}

/** Linux notes when a terminal's input was last read, whichever program shows that terminal. */
function lastKey(proc: string, processes: ReturnType<typeof processesIn>): number {
  const refusals = new Map<number, unknown>()
  const times = new Map<number, number>()
  for (const { pid, terminal, state } of processes) {
    if (((terminal >> 8) & 0xfff) !== PTY_MAJOR || state === 'Z') continue
    const path = `${proc}/${pid}/root/dev/pts/${(terminal & 0xff) | ((terminal >> 12) & 0xfff00)}`
    try {
      times.set(terminal, Math.max(times.get(terminal) ?? 0, unlessGone(() => statSync(path).atimeMs) ?? 0))
    } catch (error) {
      refusals.set(terminal, error)
    }
  }
  for (const [terminal, error] of refusals) if (!times.has(terminal)) throw error
  return Math.max(0, ...times.values())
}

function editorBytes({ proc, editorPort, receivedBytes }: Sources): [string, number][] {
  const port = editorPort.toString(16).padStart(4, '0')
  const established = new RegExp(`^ *\\d+: \\w+:${port} \\S+ 01 `, 'im')
  if (!established.test(textOf(`${proc}/net/tcp`))) return []
  const lines = execFileSync(receivedBytes, [String(editorPort)], { encoding: 'utf8', timeout: 10_000 })
  return [...lines.matchAll(/^(\d+) (\d+)$/gm)].map(([, inode, bytes]) => [`editor ${inode}`, Number(bytes)])
}

const bytesRead = (proc: string, pid: number | string) =>
  Number(/^rchar: (\d+)/.exec(textOf(`${proc}/${pid}/io`))?.[1] ?? 0)

function sshBytes({ proc, run }: Sources): [string, number][] {
  return readdirSync(run)
    .filter((name) => name.startsWith('ssh.'))
    .flatMap((name): [string, number][] => {
      const relay = Number(textOf(`${run}/${name}/relay`))
      const bytes = bytesRead(proc, relay)
      return bytes ? [[name, bytes]] : []
    })
}

function networkBytes(proc: string): number {
  const devices = [...textOf(`${proc}/net/dev`).matchAll(/^ *(\S+): *(\d+)(?: +\d+){7} +(\d+)/gm)]
  return devices.reduce(
    (sum, [, name, received, sent]) => (name === 'lo' ? sum : sum + Number(received) + Number(sent)),
    0,
  )
}

/** Throws when something that could be in use cannot be measured. */
export function takeSample(sources: Sources): Sample {
  const all = processesIn(sources.proc)
  // What comes through the door counts as a port-forward does: by what the editor receives, and by nothing else.
  const door = all.find(({ name }) => name === DOOR_CONTAINER)
  const processes = all.filter((each) => each !== door)
  const login = statSync(`${sources.run}/sshd.log`, { throwIfNoEntry: false })?.mtimeMs ?? 0
  return {
    time: Date.now(),
    cpuMilliseconds: new Map(processes.map(({ id, ticks }) => [id, ticks * MILLISECONDS_PER_TICK])),
    unfinished: new Set(processes.filter(({ state }) => state === 'R' || state === 'D').map(({ id }) => id)),
    inputBytes: new Map([...editorBytes(sources), ...sshBytes(sources)]),
    networkBytes: networkBytes(sources.proc) - (door ? bytesRead(sources.proc, door.pid) : 0),
    lastInput: Math.max(lastKey(sources.proc, processes), login),
    keptAwake: processes.some(({ name, state }) => name === 'keep-awake' && state !== 'Z'),
  }
}
