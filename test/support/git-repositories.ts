import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** The user's own Git settings stay out of it. */
export const PLAIN_GIT = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_SYSTEM: '/dev/null',
  GIT_TERMINAL_PROMPT: '0',
}

export function git(folder: string, ...args: string[]): string {
  const identity = ['-c', 'user.name=Dev', '-c', 'user.email=dev@example.com']
  const env = { ...process.env, ...PLAIN_GIT }
  return execFileSync('git', ['-C', folder, ...identity, ...args], { env, encoding: 'utf8', stdio: 'pipe' }).trim()
}

export function commit(folder: string, files: Record<string, string>): string {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), text)
  }
  git(folder, 'add', '.')
  git(folder, 'commit', '-m', `Write ${Object.keys(files).join(', ')}`)
  return git(folder, 'rev-parse', 'HEAD')
}

/** A repository on the branch `main` that also accepts pushes. Without files, it has no commit. */
export function repository(folder: string, files?: Record<string, string>): string {
  mkdirSync(folder, { recursive: true })
  git(folder, 'init', '-b', 'main')
  git(folder, 'config', 'receive.denyCurrentBranch', 'updateInstead')
  if (files) commit(folder, files)
  return folder
}

/** Makes a repository look as if a remote had all of it. */
export function pushed(folder: string): string {
  git(folder, 'remote', 'add', 'origin', 'https://git.example.com/team/app.git')
  git(folder, 'update-ref', 'refs/remotes/origin/main', 'HEAD')
  return folder
}
