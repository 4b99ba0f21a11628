import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { toYaml } from '../../src/files/index.ts'
import { CLI, run } from '../support/programs.ts'
import { ours, user } from '../support/repositories.ts'

// validate and diff on repositories of one object to a file: half Tenants, half Workspaces, and one Tier for them all.

function write(folder: string, files: number, pods: number): string {
  mkdirSync(folder)
  const objects = Array.from({ length: files / 2 }, (_, index) => [
    ours('Tenant', `t${index}`, { members: [user(`dev-${index}`, 'owner')] }),
    ours('Workspace', `t${index}/w`),
  ]).flat()
  objects.push(ours('Tier', 'default', { quota: { pods } }))
  for (const [index, object] of objects.entries()) writeFileSync(join(folder, `${index}.yaml`), toYaml(object))
  writeFileSync(join(folder, 'kustomization.yaml'), toYaml({ resources: objects.map((_, index) => `${index}.yaml`) }))
  return folder
}

const REPORT = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))'

async function measure(name: string, args: string[], expected: number): Promise<void> {
  const start = performance.now()
  const { code, stdout, stderr } = await run(process.execPath, ['--import', REPORT, CLI, ...args])
  if (code !== expected) throw new Error(stdout + stderr)
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr)
  const [wall, cpu] = [(performance.now() - start) / 1e3, (userCPUTime + systemCPUTime) / 1e6]
  console.log(`${name}: ${wall.toFixed(1)} s, ${cpu.toFixed(1)} s of CPU, ${Math.round(maxRSS / 1024)} MiB`)
}

const root = mkdtempSync(join(tmpdir(), 'leasehold-bench-'))
try {
  for (const files of [10, 1000, 10_000]) {
    const [before, after] = [write(join(root, `a${files}`), files, 10), write(join(root, `b${files}`), files, 20)]
    await measure(`validate, ${files} files`, ['validate', after], 0)
    await measure(`diff of a Tier's edit, ${files} files`, ['diff', before, after], 1)
  }
} finally {
  rmSync(root, { recursive: true })
}
