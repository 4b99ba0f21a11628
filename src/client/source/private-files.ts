import { FileError } from '../../files/index.ts'
import type { FileRole, Tree } from './tree.ts'

export interface PrivacyOptions {
  /** Also read the files that are not in the project's Git repository. */
  readUntracked?: boolean
}

/** Why a file must stay on this machine, if it must. Whoever can see the Workspace would see what it holds. */
export async function objectionTo(tree: Tree, path: string, role: FileRole, { readUntracked }: PrivacyOptions) {
  if (readUntracked || !(await tree.isPrivate?.(path, role))) return undefined
  const advice = 'To store its values in the Workspace, where the whole namespace can read them, pass --read-untracked'
  const detail = `not read, because it, or the file that it links to, is not in the project's Git repository. ${advice}`
  return new FileError(tree.label(path), detail)
}

export async function refusePrivate(...question: Parameters<typeof objectionTo>): Promise<void> {
  const objection = await objectionTo(...question)
  if (objection) throw objection
}
