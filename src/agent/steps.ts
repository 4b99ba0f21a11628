import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  type AgentConfig,
  EDITOR_PORT,
  type EditorConfig,
  PROFILE_KEYS,
  type Problem,
  RUN_ROOT,
  shellQuote,
  TOOLS,
} from '../../hooks/workspace/layout.ts'
import { writeSettings, writeTasks } from './editor-files.ts'
import { readText, replaceText } from './files.ts'
import { profileText } from './git-config.ts'
import { COMMANDS, homeOf, PROJECTS, STATE } from './places.ts'
import { announce, Failure, lastLines, problemOf, run } from './program.ts'
import { fetchProject, fetchProjects } from './projects.ts'

// The agent restarts to send a report, so every step can be repeated: it then replays what it did for this pod.

const EDITOR_ATTEMPTS = 3

function inMain({ main }: AgentConfig, job: string, script: string): Promise<void> {
  const file = `${RUN_ROOT}/jobs/${job}.sh`
  writeFileSync(file, script)
  return run(`${TOOLS}/in-container`, [main, file, job])
}

async function oncePerPod(name: string, step: () => Promise<Problem[]>): Promise<Problem[]> {
  const record = `${RUN_ROOT}/${name}.json`
  const earlier = readText(record)
  if (earlier === undefined) {
    const problems = await step()
    replaceText(record, JSON.stringify(problems))
    return problems
  }
  const problems: Problem[] = JSON.parse(earlier)
  for (const { output } of problems) if (output) console.error(output)
  return problems
}

export function cloneStep({ projects = [] }: AgentConfig): Promise<Problem[]> {
  return oncePerPod('clone', () => fetchProjects(projects, PROJECTS))
}

export function dotfilesStep(config: AgentConfig): Promise<Problem[]> {
  return oncePerPod('dotfiles', async () => {
    const url = profileText(PROFILE_KEYS.dotfiles)
    const installed = `${STATE}/dotfiles-installed`
    if (!url || (existsSync(installed) && existsSync(`${homeOf(config)}/.dotfiles`))) return []
    try {
      await fetchProject({ path: '.dotfiles', remotes: [['origin', url]] }, homeOf(config))
      announce('Installing dotfiles')
      await inMain(config, 'dotfiles', `${TOOLS}/install-dotfiles`)
      writeFileSync(installed, '')
      return []
    } catch (error) {
      return [problemOf('DotfilesFailed', 'could not install the dotfiles', error)]
    }
  })
}

/** Later commands usually build on earlier ones, so the first failure ends it. */
export async function postStartStep(config: AgentConfig): Promise<Problem[]> {
  for (const [index, id] of (config.postStart ?? []).entries()) {
    announce(`Running ${id}`)
    try {
      await inMain(config, `post-start-${index}`, `/bin/sh ${COMMANDS}/${id}.start`)
    } catch (error) {
      return [problemOf('PostStartFailed', `the command ${id} failed`, error)]
    }
  }
  return []
}

const extensionRecord = (id: string) => `${STATE}/extensions/${encodeURIComponent(id)}.state`

/** An extension that the gallery lacks is reported once. Later starts try again, without making anyone wait. */
export function extensionsStep(config: AgentConfig, which: 'new' | 'failed'): Promise<Problem[]> {
  const { installExtension, extensions = [] } = config.editor ?? {}
  return oncePerPod(`extensions-${which}`, async () => {
    const failures = new Map<string, unknown>()
    for (const [index, id] of extensions.entries()) {
      if (!installExtension || (readText(extensionRecord(id)) ?? 'new') !== which) continue
      announce(`Installing the extension ${id}`)
      const script = `set -- ${shellQuote(id)}\n${installExtension}`
      await inMain(config, `extension-${index}`, script).catch((error) => failures.set(id, error))
      mkdirSync(`${STATE}/extensions`, { recursive: true })
      writeFileSync(extensionRecord(id), failures.has(id) ? 'failed' : 'installed')
    }
    if (failures.size === 0) return []
    return [
      problemOf('ExtensionFailed', `could not install ${[...failures.keys()].join(', ')}`, [...failures.values()][0]),
    ]
  })
}

/** Once, because by the time that the agent restarts, somebody may have edited these files. */
export function editorFilesStep(config: AgentConfig): Promise<Problem[]> {
  return oncePerPod('editor-files', async () => writeEditorFiles(config))
}

function writeEditorFiles(config: AgentConfig): Problem[] {
  const { editor, commands = [] } = config
  if (!editor?.dataDirectory) return []
  const folder = `${homeOf(config)}/${editor.dataDirectory}`
  try {
    writeTasks(folder, commands)
    if (editor.settings) writeSettings(folder, editor.settings)
    return []
  } catch (error) {
    return [problemOf('EditorSettingsFailed', 'could not write tasks and settings', error)]
  }
}

function answers(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const options = { host: '127.0.0.1', port: EDITOR_PORT, path, agent: false, signal: AbortSignal.timeout(5000) }
    get(options, (response) => resolve((response.resume().statusCode ?? 500) < 500)).on('error', () => resolve(false))
  })
}

/** The main container starts the editor. This waits until it answers, or has died a few times. */
export async function editorStep({ healthPath }: EditorConfig): Promise<Problem[]> {
  announce('Starting the editor')
  for (let polls = 0; !(await answers(healthPath)); polls++) {
    const exits = readText(`${RUN_ROOT}/editor-exits`)?.trim().split('\n') ?? []
    if (exits.length >= EDITOR_ATTEMPTS) {
      const output = lastLines(readText(`${RUN_ROOT}/editor-previous.log`) ?? '')
      console.error(output)
      return [problemOf('EditorFailed', 'the editor does not start', new Failure(`exit code ${exits.at(-1)}`, output))]
    }
    await sleep(polls < 100 ? 50 : 500)
  }
  return []
}
