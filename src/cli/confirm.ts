import { createInterface } from 'node:readline/promises'

/** Returns if the person agrees, or agreed in advance with `--yes`. Throws otherwise. Print the preview first. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return
  if (!process.stdin.isTTY) throw new Error('nothing was changed: there is no terminal to ask on, so pass --yes')
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')))
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed])
  terminal.close()
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('nothing was changed')
}
