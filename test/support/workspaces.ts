import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './programs.ts'

export const API_VERSION = 'leasehold.dev/v1alpha1'

export function workspaceOf(name: string, spec: object, namespace = 'payments'): any {
  return { apiVersion: API_VERSION, kind: 'Workspace', metadata: { name, namespace }, spec }
}

export function classOf(name: string, spec: object = {}): any {
  return { apiVersion: API_VERSION, kind: 'WorkspaceClass', metadata: { name }, spec }
}

export const tools = (container: object = {}, attributes?: object) => ({
  name: 'tools',
  ...(attributes && { attributes }),
  container: { image: 'node:24', ...container },
})

export const gitProject = (name: string, url: string, more: object = {}) => ({
  name,
  git: { remotes: { origin: url } },
  ...more,
})

export const exec = (id: string, commandLine: string, component = 'tools', more: object = {}) => ({
  id,
  exec: { component, commandLine, ...more },
})

const CORPUS = join(ROOT, '../shared/devfiles')

/** Options for `t.test`. */
export const needsDevfiles = existsSync(CORPUS) ? {} : { skip: 'NOT RUN: ../shared/devfiles is absent' }

/** The stacks of the devfile registry. */
export function registryDevfiles(): string[] {
  return readdirSync(CORPUS).flatMap((file) => (file.endsWith('.yaml') ? join(CORPUS, file) : []))
}
