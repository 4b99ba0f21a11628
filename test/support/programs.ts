import { type ChildProcess, execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, openSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
/** The built command. The test scripts build it first. */
export const CLI = join(ROOT, 'dist/leasehold.js')

export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path))
}

/** Options for `t.test`: skips the test, loudly and by name, when a program is not on PATH. */
export function needs(...programs: string[]): { skip?: string } {
  const missing = programs.filter((program) => !findProgram(program))
  if (missing.length === 0) return {}
  const skip = `NOT RUN: needs ${missing.join(', ')} on PATH`
  console.error(`${process.argv[1]}: ${skip}`)
  return { skip }
}

export interface Finished {
  code: number
  stdout: string
  stderr: string
}

/** Runs a program to its end. A failure is a result, not an exception. */
export function run(program: string, args: string[], options: { input?: string; env?: object; cwd?: string } = {}) {
  return new Promise<Finished>((resolve) => {
    const env = { ...process.env, KUBECONFIG: '/dev/null', ...options.env }
    const child = execFile(program, args, { env, cwd: options.cwd, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code) || 1 : 0, stdout, stderr }),
    )
    child.stdin?.on('error', () => {}).end(options.input)
  })
}

export function leasehold(args: string[], options?: Parameters<typeof run>[2]): Promise<Finished> {
  return run(process.execPath, [CLI, ...args], options)
}

const running = new Set<ChildProcess>()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
})

// A signal, as when a test times out, would end the process without that handler.
for (const signal of ['SIGTERM', 'SIGINT', 'SIGALRM'] as const)
  process.once(signal, () => setImmediate(() => process.exit(1)))

/** Starts a server with its output in a file. It ends with this process at the latest. */
export function daemon(program: string, args: string[], logFile: string, env: object = {}) {
  const log = openSync(logFile, 'a')
  const child = spawn(program, args, { stdio: ['ignore', log, log], env: { ...process.env, ...env } })
  running.add(child)
  const exited = once(child, 'exit').finally(() => running.delete(child))
  return {
    pid: child.pid as number,
    async stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal)
      await exited
    },
  }
}

/** Below the range that the kernel hands to outgoing connections, one of which could take a port before its server does. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 20_000)
    const server = createServer().listen(port, '127.0.0.1')
    const free = await once(server, 'listening').catch(() => false)
    if (!free) continue
    await once(server.close(), 'close')
    return port
  }
}

/** Polls until `check` gives something truthy, and returns that. A check that throws is tried again. */
export async function until<T>(what: string, check: () => T | Promise<T>, seconds = 90): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000
  let last: unknown = ''
  for (let pause = 20; Date.now() < deadline; pause = Math.min(250, pause * 1.5)) {
    try {
      const result = await check()
      if (result) return result
    } catch (error) {
      last = error
    }
    await sleep(pause)
  }
  throw new Error(`timed out waiting for ${what} ${last}`)
}
