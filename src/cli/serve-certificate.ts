import { existsSync } from 'node:fs'
import { rm, writeFile } from 'node:fs/promises'
import { asFileError, FileError } from '../files/index.ts'
import { selfSigned } from '../server/certificates.ts'

async function write(path: string, text: string, mode: number): Promise<void> {
  try {
    // A file that is overwritten would keep its old mode.
    await rm(path, { force: true })
    await writeFile(path, text, { mode, flag: 'wx' })
  } catch (error) {
    throw asFileError(path, error)
  }
}

export async function writeCertificate(flags: { tlsCert: string; tlsKey: string; force?: boolean }): Promise<void> {
  if (flags.tlsCert === flags.tlsKey) throw new Error('--tls-cert and --tls-key must name two files')
  const existing = [flags.tlsCert, flags.tlsKey].find((path) => existsSync(path))
  if (existing && !flags.force) throw new FileError(existing, 'exists; --force replaces it')
  const { cert, key } = await selfSigned()
  await write(flags.tlsKey, key, 0o600)
  await write(flags.tlsCert, cert, 0o644)
}
