import { Workspace, workspaceHook } from '../../../hooks/workspace/index.ts'
import { type Metadata, render, typeOf } from '../../sdk/index.ts'
import type { Part } from '../source/devfile/read.ts'
import { blame } from '../source/origins.ts'

/** They depend on the class, which a member cannot read, so only the cluster can judge them. */
const FOR_THE_CLUSTER = ['SizeNotFound']

/** Has the real hook judge a devfile, so that a mistake is named by file and line before anything is created. */
export function checkedWorkspace(metadata: Metadata, devfile: Part, spec: Partial<Workspace['spec']> = {}): Workspace {
  const workspace = (fields: object) => JSON.parse(JSON.stringify({ ...typeOf(Workspace), metadata, spec: fields }))
  const { stall } = render(workspaceHook, workspace({ devfile }), { now: new Date() })
  if (stall && !FOR_THE_CLUSTER.includes(stall.reason)) {
    throw stall.path[1] === 'devfile' ? blame(devfile, stall.path.slice(2), stall.detail) : stall
  }
  return workspace({ ...spec, devfile })
}
