import { generateKeyPairSync } from 'node:crypto'
import { readFile, writeFile } from 'node:fs/promises'
import { asFileError } from '../files/disk.ts'
import { Keys } from '../gateway/keys.ts'

export async function printKeys(file: string): Promise<void> {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })
  await writeFile(file, pem, { mode: 0o600, flag: 'wx' }).catch((error) => {
    if (error.code !== 'EEXIST') throw asFileError(file, error)
  })
  const text = await readFile(file, 'utf8').catch((error) => Promise.reject(asFileError(file, error)))
  console.log(new Keys().load(text).publicKeys.join('\n'))
}
