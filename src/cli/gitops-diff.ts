import { declarableKinds } from '../gitops/declared.ts'
import { type Comparison, diffCluster, diffFolders, readCluster, relatedKinds, replay } from '../gitops/diff.ts'
import { Findings, formatFinding } from '../gitops/findings.ts'
import { ownAnswerer } from '../gitops/forecast.ts'
import { type ServerFlags, serverAnswerer } from '../gitops/hook-server.ts'
import type { Outcome } from '../gitops/outcome.ts'
import { formatOutcome } from '../gitops/outcome-text.ts'
import { onlyCluster, readRepository } from '../gitops/repository.ts'
import { describe, type Hook, listSome } from '../sdk/index.ts'
import { type ClusterOptions, connect } from './cluster-options.ts'
import { printable } from './table.ts'

export interface DiffFlags extends Omit<ClusterOptions, 'output'>, Partial<ServerFlags> {
  prune?: boolean
  replay?: boolean
  output: 'text' | 'json'
}

async function read(hooks: readonly Hook[], path: string, findings: Findings) {
  return onlyCluster(await readRepository([path], declarableKinds(hooks), findings), findings)
}

async function liveObjects(hooks: readonly Hook[], { output: _, ...flags }: DiffFlags) {
  return readCluster(hooks, (await connect(flags)).client)
}

async function replayed({ hooks, now }: Comparison, flags: DiffFlags): Promise<Outcome> {
  const { server } = flags
  const answerer = server ? await serverAnswerer({ ...flags, server }, relatedKinds(hooks)) : ownAnswerer(now)
  const { outcome, parents } = await replay(hooks, await liveObjects(hooks, flags), answerer, now)
  console.error(`Parents replayed: ${parents}`)
  return outcome
}

async function againstCluster(comparison: Comparison, path: string, flags: DiffFlags): Promise<Outcome | undefined> {
  const { hooks, findings } = comparison
  const documents = await read(hooks, path, findings)
  if (documents.length === 0 && findings.count('error') === 0) throw new Error(`${path}: found no object of our kinds`)
  const result = await diffCluster(comparison, await liveObjects(hooks, flags), documents, flags.prune === true)
  if (result?.prunable.length && !flags.prune) {
    const names = listSome(result.prunable.map(describe))
    console.error(
      `Warning: the GitOps application also has ${names}, which ${path} lacks: --prune shows their deletion`,
    )
  }
  return result?.outcome
}

async function betweenFolders(comparison: Comparison, from: string, to: string): Promise<Outcome | undefined> {
  const { hooks, findings } = comparison
  const earlier = new Findings()
  const before = await read(hooks, from, earlier)
  findings.addOld(earlier)
  const after = await read(hooks, to, findings)
  if (before.length + after.length + findings.count('error') === 0) {
    throw new Error(`${from}, ${to}: found no object of our kinds`)
  }
  return diffFolders(comparison, before, after)
}

function compare(comparison: Comparison, [first, second]: string[], flags: DiffFlags) {
  if (flags.replay || flags.server) {
    if (first || flags.prune) throw new Error("--replay takes no files: it uses the cluster's own parents")
    return replayed(comparison, flags)
  }
  if (!first) throw new Error('name a folder, two folders, or --replay')
  return second ? betweenFolders(comparison, first, second) : againstCluster(comparison, first, flags)
}

/** True if anything would happen. */
export async function printDiff(hooks: readonly Hook[], paths: string[], flags: DiffFlags): Promise<boolean> {
  const findings = new Findings()
  const outcome = await compare({ hooks, now: new Date(), findings }, paths, flags)
  for (const finding of findings.list()) console.error(printable(formatFinding(finding)))
  if (!outcome) throw new Error('nothing was compared, since these files cannot be applied')
  const text = formatOutcome(outcome)
  process.stdout.write(flags.output === 'json' ? `${JSON.stringify(outcome, null, 2)}\n` : printable(text))
  return text !== ''
}
