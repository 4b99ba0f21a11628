import { declarableKinds } from '../gitops/declared.ts'
import { Findings, formatFinding } from '../gitops/findings.ts'
import { readRepository } from '../gitops/repository.ts'
import { validate } from '../gitops/validate.ts'
import { type Hook, isCustomKind } from '../sdk/index.ts'
import { printable } from './table.ts'

export interface ValidateFlags {
  strict?: boolean
  output: 'text' | 'json'
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

export async function validatePaths(hooks: readonly Hook[], paths: string[], flags: ValidateFlags): Promise<void> {
  const findings = new Findings()
  const { files, clusters } = await readRepository(paths, declarableKinds(hooks), findings)
  const now = new Date()
  const checked = clusters.flatMap(({ documents }) => validate(hooks, documents, now, findings))
  const objects = checked.filter(({ kind }) => isCustomKind(kind)).length
  const [errors, warnings] = [findings.count('error'), findings.count('warning')]
  if (flags.output === 'json') {
    console.log(JSON.stringify({ files, objects, errors, warnings, findings: findings.list() }, null, 2))
  } else {
    const where = clusters.length > 1 ? `, for ${clusters.length} clusters` : ''
    const summary = `${counted(objects, 'object')} in ${counted(files, 'file')}${where}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}`
    console.log(printable([...findings.list().map(formatFinding), summary].join('\n')))
  }
  // A job that is pointed at the wrong folder must not pass for ever.
  if (objects === 0 && errors === 0) throw new Error(`${paths.join(', ')}: found no object of our kinds`)
  if (errors > 0 || (flags.strict && warnings > 0)) process.exitCode = 1
}
