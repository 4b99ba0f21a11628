import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { chmod, lstat, mkdir, rmdir, unlink } from 'node:fs/promises'
import { type AgentConfig, CLAIM, CLAIM_ROOT, RUN_ROOT, SESSION_ENV } from '../../hooks/workspace/layout.ts'
import { readText, replaceText } from './files.ts'
import { writeGitConfig } from './git-config.ts'
import { COMMANDS, homeOf, PROJECTS, STATE, TOOLBOX, TOOLBOX_SOURCE } from './places.ts'
import { announce, run } from './program.ts'
import { commandFiles, editorScript, sessionScript } from './scripts.ts'

const PREPARED = `${RUN_ROOT}/prepared`
const HOST_KEY = `${STATE}/ssh-host-key`

async function installToolbox(): Promise<void> {
  if (readText(`${TOOLBOX}/version`) === readText(`${TOOLBOX_SOURCE}/version`)) return
  const fresh = `${TOOLBOX}.new`
  const remove = (path: string) => rmSync(path, { recursive: true, force: true })
  remove(fresh)
  try {
    await run('cp', ['-dR', TOOLBOX_SOURCE, fresh])
  } catch (error) {
    remove(fresh)
    // A full claim must still start, or nobody could make room in it.
    if (existsSync(`${TOOLBOX}/version`)) return announce('Warning: keeping the old tools. Make room, then restart.')
    throw error
  }
  remove(TOOLBOX)
  renameSync(fresh, TOOLBOX)
}

async function ensureHostKey(): Promise<void> {
  if (!existsSync(HOST_KEY)) await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', HOST_KEY])
  // Some storage drivers add group rights to every file on each mount, and sshd then refuses the key.
  await chmod(HOST_KEY, 0o600).catch(() => undefined)
}

/** The runtime leaves an empty file or folder there, and could not mount the other kind on it. */
async function clearMountPoint(place: string): Promise<void> {
  const path = `${CLAIM_ROOT}/${place}`
  const found = await lstat(path).catch(() => undefined)
  // An empty file among the projects may be one of theirs.
  const isLeftOver = found?.isFile() && found.size === 0 && !place.startsWith(`${CLAIM.projects}/`)
  await (isLeftOver ? unlink(path) : rmdir(path)).catch(() => undefined)
}

function writeScripts(config: AgentConfig): void {
  for (const folder of ['commands', 'queues', 'jobs', 'editors'])
    mkdirSync(`${RUN_ROOT}/${folder}`, { recursive: true })
  replaceText(SESSION_ENV, sessionScript(config, process.env))
  if (config.editor) replaceText(`${RUN_ROOT}/editors/${config.main}`, editorScript(config.editor))
  const commands = new Map(config.commands?.map((command) => [command.id, command]))
  for (const command of commands.values()) {
    for (const [name, text] of Object.entries(commandFiles(command, commands)))
      writeFileSync(`${COMMANDS}/${name}`, text)
  }
}

/** All that must be in place before another container starts. It writes to the claim only what is missing there. */
export async function prepare(config: AgentConfig): Promise<void> {
  writeGitConfig()
  if (existsSync(PREPARED)) return
  for (const folder of [`${CLAIM_ROOT}/${CLAIM.system}`, `${STATE}/once`, PROJECTS, homeOf(config)])
    mkdirSync(folder, { recursive: true })
  // A file of the user's may be in the way; the kubelet then says so, for that container alone.
  for (const folder of config.folders ?? [])
    await mkdir(`${CLAIM_ROOT}/${folder}`, { recursive: true }).catch(console.error)
  for (const place of config.loosePoints ?? []) await clearMountPoint(place)
  await Promise.all([installToolbox(), ensureHostKey()])
  writeScripts(config)
  writeFileSync(PREPARED, '')
}
