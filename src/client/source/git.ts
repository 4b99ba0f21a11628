import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

const MOST_OUTPUT_BYTES = 64 * 2 ** 20

/** Runs the user's own Git, so that their credentials, proxy and CA apply. A failure carries Git's last words. */
export async function git(args: string[], env: NodeJS.ProcessEnv = {}): Promise<Buffer> {
  try {
    const options = { env: { ...process.env, LC_ALL: 'C', ...env }, maxBuffer: MOST_OUTPUT_BYTES }
    return (await promisify(execFile)('git', args, { ...options, encoding: 'buffer' })).stdout
  } catch (error) {
    const { code, stderr } = error as { code?: string | number; stderr?: Buffer }
    if (code === 'ENOENT') throw new Error('git is not installed')
    const lines = String(stderr).trim().split('\n').filter(Boolean).slice(-5)
    throw new Error(lines.join('\n').replace(/(?<=:\/\/)[^/\s]*@/g, '') || `git failed (${code})`)
  }
}

/** Git's answer to a question, or undefined when it has none. */
export function askGit(args: string[], env?: NodeJS.ProcessEnv): Promise<string | undefined> {
  return git(args, env).then(
    (output) => output.toString().trim(),
    () => undefined,
  )
}
