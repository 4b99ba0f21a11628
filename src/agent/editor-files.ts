import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { applyEdits, type JSONPath, modify, type ParseError, parse } from 'jsonc-parser'
import type { Command } from '../../hooks/workspace/layout.ts'
import { readText } from './files.ts'
import { COMMANDS } from './places.ts'

const FORMATTING = { formattingOptions: { insertSpaces: true, tabSize: 2 } }

type Json = Record<string, unknown>
type Change = [path: JSONPath, value: unknown]

/** These are the user's files too, so only our own entries change, and comments stay. */
function edit(path: string, changesFor: (present: Json) => Change[]): void {
  const before = readText(path)?.replace(/^\uFEFF/, '') ?? ''
  const errors: ParseError[] = []
  const present = parse(before, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {}
  if (errors.length > 0) throw new Error(`${path} is not valid JSON, and was left alone`)
  const changes = changesFor(present)
  if (changes.length === 0) return
  mkdirSync(dirname(path), { recursive: true })
  // In place, because dotfiles may have made it a link.
  writeFileSync(
    path,
    changes.reduce((text, [at, value]) => applyEdits(text, modify(text, at, value, FORMATTING)), before),
  )
}

function taskOf({ id, label, group }: Command): Json {
  const shown = group?.kind === 'build' || group?.kind === 'test'
  return {
    label: `devfile: ${label ?? id}`,
    type: 'process',
    command: '/bin/sh',
    args: [`${COMMANDS}/${id}`],
    problemMatcher: [],
    ...(shown && { group: { kind: group.kind, isDefault: group.isDefault ?? false } }),
  }
}

/** User tasks, so that nothing is written into a repository. */
export function writeTasks(dataDirectory: string, commands: Command[]): void {
  edit(`${dataDirectory}/User/tasks.json`, ({ version, tasks }) => {
    const present: Json[] = Array.isArray(tasks) ? tasks : []
    const isOurs = (task: Json | null) => String(task?.args).startsWith(`${COMMANDS}/`)
    const wanted = commands.map(taskOf)
    if (isDeepStrictEqual(present.filter(isOurs), wanted)) return []
    const removals = present.flatMap((task, index): Change[] => (isOurs(task) ? [[['tasks', index], undefined]] : []))
    const additions = wanted.map((task): Change => [['tasks', -1], task])
    return [[['version'], version ?? '2.0.0'], ...removals.reverse(), ...additions]
  })
}

/** Machine settings, which VS Code lays over the user's own. */
export function writeSettings(dataDirectory: string, settings: Json): void {
  edit(`${dataDirectory}/Machine/settings.json`, (present) =>
    Object.entries(settings)
      .filter(([key, value]) => !isDeepStrictEqual(present[key], value))
      .map(([key, value]) => [[key], value]),
  )
}
