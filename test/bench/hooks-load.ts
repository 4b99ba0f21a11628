import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { Caller } from '../support/hook-server.ts'
import { findProgram } from '../support/programs.ts'

/** One connection, as from Metacontroller, with a call in flight for each of the bundled install's workers. */
const STREAMS = 20

async function withH2load(url: string, bodyFile: string, seconds: number): Promise<number> {
  const shape = ['-c', '1', '-m', `${STREAMS}`, '-D', `${seconds * 1000}ms`]
  const args = [...shape, '-H', 'content-type: application/json', '-d', bodyFile, url]
  const { stdout } = await promisify(execFile)('h2load', args)
  const succeeded = stdout.match(/(\d+) succeeded, 0 failed, 0 errored/)?.[1]
  if (!Number(succeeded)) throw new Error(`calls to ${url} failed:\n${stdout}`)
  return Number(succeeded)
}

async function withNode(url: string, bodyFile: string, seconds: number): Promise<number> {
  const { origin, pathname } = new URL(url)
  const [caller, body] = [new Caller(origin), readFileSync(bodyFile)]
  const end = performance.now() + seconds * 1000
  const call = () =>
    new Promise<void>((resolve, reject) => {
      const stream = caller.begin(pathname, { 'content-length': body.length })
      stream.on('response', ({ ':status': status }) => status === 200 || reject(new Error(`${url} gave ${status}`)))
      stream.on('error', reject).on('close', resolve).resume().end(body)
    })
  let succeeded = 0
  const work = async () => {
    for (await call(); performance.now() < end; await call()) succeeded++
  }
  await Promise.all(Array.from({ length: STREAMS }, work))
  caller.session.close()
  return succeeded
}

/** `run` posts a file for a while, and returns how many calls were answered. It throws if any was not a 200. */
export const load = findProgram('h2load')
  ? { name: 'h2load', run: withH2load }
  : { name: "Node's own client (h2load is not on PATH; a slow client flatters the ratio)", run: withNode }
