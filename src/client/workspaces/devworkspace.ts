import type { Workspace } from '../../../hooks/workspace/index.ts'
import { isRecord, Stall } from '../../sdk/index.ts'
import { flatten, type ParentOptions } from '../source/devfile/parents.ts'
import { type Part, partsOf } from '../source/devfile/read.ts'
import { Field } from '../source/field.ts'
import { originOf } from '../source/origins.ts'
import type { TreeFile } from '../source/tree.ts'
import { checkedWorkspace } from './check.ts'

const API_VERSION = 'workspace.devfile.io/v1alpha2'
/** They steer the operator itself, or are its bookkeeping. */
const OPERATOR_ATTRIBUTES = [
  'controller.devfile.io/devworkspace-config',
  'controller.devfile.io/scc',
  'controller.devfile.io/bootstrap-devworkspace',
  'dw.metadata.annotations',
]

export interface ImportOptions extends ParentOptions {
  /** In place of each DevWorkspace's own. */
  namespace?: string
  class?: string
  owner?: string
  warn(text: string): void
}

const kindOf = ({ document: { value } }: TreeFile) => (isRecord(value) ? value.kind : undefined)

export const isDevWorkspace = (file: TreeFile) => kindOf(file) === 'DevWorkspace'
export const isTemplate = (file: TreeFile) => kindOf(file) === 'DevWorkspaceTemplate'

/** Finds a DevWorkspaceTemplate among the objects that were given. */
export function templateFinder(files: TreeFile[]): NonNullable<ParentOptions['template']> {
  const byName = new Map<string, TreeFile[]>()
  for (const file of files.filter(isTemplate)) {
    const name = new Field(file.document).get('metadata').get('name').text()
    byName.set(name, [...(byName.get(name) ?? []), file])
  }
  const namespaceOf = ({ document }: Pick<TreeFile, 'document'>) =>
    new Field(document).get('metadata').get('namespace').optionalText()
  return (reference) => {
    const namespace = reference.get('namespace').optionalText() ?? namespaceOf(reference)
    return byName.get(reference.get('name').text())?.find((file) => (namespaceOf(file) ?? namespace) === namespace)
  }
}

function dropOperatorParts(devfile: Part, warn: ImportOptions['warn']): void {
  const plugins = new Set(partsOf(devfile.components).filter((component) => component.plugin))
  for (const plugin of plugins) warn(originOf(plugin)?.remark('is left out: the class supplies the editor') ?? '')
  if (plugins.size > 0) devfile.components = (devfile.components as Part[]).filter((each) => !plugins.has(each))
  if (!isRecord(devfile.attributes)) return
  for (const name of OPERATOR_ATTRIBUTES) delete devfile.attributes[name]
  if (Object.keys(devfile.attributes).length === 0) delete devfile.attributes
}

/** A DevWorkspace Operator's workspace as ours. Its files are not moved. */
export async function fromDevWorkspace(file: TreeFile, options: ImportOptions): Promise<Workspace> {
  const root = new Field(file.document)
  if (root.get('apiVersion').value !== API_VERSION) throw root.get('apiVersion').error(`expected ${API_VERSION}`)
  const [metadata, spec] = [root.get('metadata'), root.get('spec')]
  const devfile = await flatten(file, options, spec.get('template'))
  devfile.schemaVersion ??= '2.3.0'
  dropOperatorParts(devfile, options.warn)
  for (const contribution of spec.get('contributions').items()) {
    options.warn(contribution.remark(`"${contribution.get('name').text()}" is left out: the class supplies the editor`))
  }
  const identity = {
    name: metadata.get('name').text(),
    namespace: options.namespace ?? metadata.get('namespace').optionalText(),
  }
  try {
    const started = spec.get('started').flag() ?? false
    return checkedWorkspace(identity, devfile, { class: options.class, owner: options.owner, started })
  } catch (error) {
    throw error instanceof Stall ? file.document.error(error.path, error.message) : error
  }
}
