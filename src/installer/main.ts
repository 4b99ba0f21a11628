import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { JOB_VARIABLE, TASK_VARIABLE } from '../../hooks/addon/index.ts'
import { Client } from '../client/client.ts'
import { loadConnection } from '../client/kubeconfig.ts'
import { Helm } from './helm.ts'
import { runTask } from './run.ts'

const log = (line: string) => process.stdout.write(`${line}\n`)

const [namespace, name] = process.env[JOB_VARIABLE]?.split('/') ?? []
const task = process.env[TASK_VARIABLE]
if (!namespace || !name || !task) {
  log(`This runs in an add-on's Jobs, which set ${JOB_VARIABLE} and ${TASK_VARIABLE}.`)
  process.exit(2)
}

const home = mkdtempSync(join(tmpdir(), 'leasehold-installer-'))
const ending = new AbortController()
process.on('exit', () => {
  ending.abort()
  rmSync(home, { recursive: true, force: true })
})

/** A rollback could not finish in a pod's last seconds. The next pod finds the release pending, and sees to it. */
function abandon(why: string): void {
  log(`stopping: ${why}`)
  process.exit(1)
}
process.on('SIGTERM', () => abandon('the pod is being stopped'))

const surroundings = {
  client: new Client(loadConnection()),
  helm: new Helm(home, ending.signal),
  job: { namespace, name },
}
process.exit((await runTask(JSON.parse(task), { ...surroundings, log, abandon })) ? 0 : 1)
