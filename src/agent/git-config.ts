import { watch } from 'node:fs'
import { PROFILE_KEYS, PROFILE_ROOT, TOOLS } from '../../hooks/workspace/layout.ts'
import { readText, replaceText } from './files.ts'
import { GIT_CONFIG, profileFile } from './places.ts'

const quoted = (text: string) => `"${text.replace(/\s+/g, ' ').replace(/["\\]/g, '\\$&')}"`

export function profileText(key: string): string | undefined {
  return readText(profileFile(key))?.trim() || undefined
}

/** Git's system-wide settings, so that the user's own and a repository's come first. */
export function gitConfig(user: { name?: string; email?: string }, credentials: string): string {
  // Only `get`: Git would otherwise try to write to the Secret. It reads the file on every call.
  const helper = `!f() { test "$1" != get || git credential-store --file=${credentials} get; }; f`
  const identity = Object.entries(user).flatMap(([key, value]) => (value ? `\t${key} = ${quoted(value)}\n` : []))
  return `[credential]
\thelper = ${quoted(helper)}
[filter "lfs"]
\tclean = git-lfs clean -- %f
\tsmudge = git-lfs smudge -- %f
\tprocess = git-lfs filter-process
\trequired = true
[include]
\tpath = /etc/gitconfig
\tpath = /usr/local/etc/gitconfig
[user]
${identity.join('')}[core]
\tsshCommand = ${TOOLS}/git-ssh
[ssh]
\tvariant = ssh
[safe]
\tdirectory = *
[leasehold]
\tsession = true
`
}

export function writeGitConfig(): void {
  const user = { name: profileText(PROFILE_KEYS.name), email: profileText(PROFILE_KEYS.email) }
  replaceText(GIT_CONFIG, gitConfig(user, profileFile(PROFILE_KEYS.credentials)))
}

/** The kubelet updates the profile's files when its Secret changes or first appears. */
export function followProfile(): void {
  try {
    watch(PROFILE_ROOT, writeGitConfig)
  } catch (error) {
    // A crowded node can run out of inotify instances.
    console.error(`a new Git name or email will need a restart: ${error}`)
  }
}
