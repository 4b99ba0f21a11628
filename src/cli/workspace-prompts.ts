import { createInterface } from 'node:readline/promises'
import { Writable } from 'node:stream'

export const canAsk = () => process.stdin.isTTY === true

/** Asks at the terminal. With `hidden`, what is typed is not shown. */
export async function ask(question: string, { hidden = false } = {}): Promise<string> {
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr
  const prompt = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 })
  if (hidden) process.stderr.write(question)
  try {
    return await new Promise<string>((resolve, reject) => {
      const cancel = () => reject(new Error('cancelled'))
      prompt.on('close', cancel).question(question).then(resolve, cancel)
    })
  } finally {
    prompt.close()
    if (hidden) process.stderr.write('\n')
  }
}
