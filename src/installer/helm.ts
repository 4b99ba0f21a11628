import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

const MOST_OUTPUT_BYTES = 64 * 2 ** 20

/** Its message can hold a Secret's value, and must be shown only through `Secrets`. */
export class HelmError extends Error {}

function lastError(stderr: string): string {
  const from = stderr.search(/^Error: /m)
  const text = from < 0 ? stderr : stderr.slice(from + 'Error: '.length)
  return text.replace(/Use --debug flag.*/s, '').trim()
}

/** Runs the `helm` on PATH, with a home of its own. Nothing that it prints reaches the log. */
export class Helm {
  readonly home: string
  readonly #signal: AbortSignal

  constructor(home: string, signal: AbortSignal) {
    this.home = home
    this.#signal = signal
  }

  run(args: string[], moreEnv: NodeJS.ProcessEnv = {}): Promise<string> {
    const homes = { HELM_CACHE_HOME: this.home, HELM_CONFIG_HOME: this.home, HELM_DATA_HOME: this.home }
    const env = { ...process.env, ...homes, KUBECACHEDIR: join(this.home, 'kube'), HELM_DRIVER: 'secret', ...moreEnv }
    const options = {
      env,
      cwd: this.home,
      maxBuffer: MOST_OUTPUT_BYTES,
      signal: this.#signal,
      killSignal: 'SIGKILL' as const,
    }
    return new Promise((resolve, reject) => {
      execFile('helm', args, options, (error, stdout, stderr) => {
        if (!error) resolve(stdout)
        // Only an exit of its own is Helm's verdict. The error's message would repeat the arguments.
        else if (typeof error.code === 'number') reject(new HelmError(lastError(stderr)))
        else reject(new Error(`helm ${args[0]} was cut short: ${error.signal ?? error.code}`))
      })
    })
  }

  /** A new folder with these files in it. */
  async folder(files: Record<string, string> = {}, parent = this.home): Promise<string> {
    await mkdir(parent, { recursive: true })
    const root = await mkdtemp(join(parent, 'files-'))
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(root, path)), { recursive: true })
      await writeFile(join(root, path), content)
    }
    return root
  }
}
