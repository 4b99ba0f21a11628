import { readFileSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { AgentConfig, Problem } from '../../hooks/workspace/layout.ts'
import { followProfile } from './git-config.ts'
import { watchForIdleness } from './idle.ts'
import { javaTrustStore } from './java.ts'
import { homeOf, JAVA_TRUST, TRUST } from './places.ts'
import { prepare } from './prepare.ts'
import { announce, problemOf } from './program.ts'
import { serveReadiness } from './readiness.ts'
import { reportIfNews } from './report.ts'
import { sharedEnv } from './scripts.ts'
import { cloneStep, dotfilesStep, editorFilesStep, editorStep, extensionsStep, postStartStep } from './steps.ts'

const USUAL_WAIT_SECONDS = 120
// Git must fail where it would ask for a password, or wait for ever on a dead connection.
const UNATTENDED = { GIT_TERMINAL_PROMPT: '0', GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: '300' }

async function setUp(config: AgentConfig): Promise<void> {
  const declareReady = serveReadiness()
  let settingUp = true
  watchForIdleness(config, () => settingUp)
  followProfile()
  if (config.trust) writeFileSync(JAVA_TRUST, javaTrustStore(readFileSync(`${TRUST}/bundle.crt`, 'utf8')))
  const problems: Problem[] = []
  const take = async (step: Promise<Problem[]>) => {
    for (const problem of await step.catch((error) => [problemOf('SetupFailed', 'setup failed', error)])) {
      announce(`Failed: ${problem.message}`)
      problems.push(problem)
    }
  }
  await take(cloneStep(config))
  // These run the user's own code, which may never end, so readiness waits only so long for them.
  const customised = take(dotfilesStep(config)).then(async () => {
    await take(editorFilesStep(config))
    await Promise.all([take(postStartStep(config)), take(extensionsStep(config, 'new'))])
  })
  await Promise.race([customised, sleep((config.postStartWaitSeconds ?? USUAL_WAIT_SECONDS) * 1000)])
  if (config.editor) await take(editorStep(config.editor))
  await reportIfNews(problems, config.reportBytes)
  declareReady()
  settingUp = false
  announce('Ready')
  await customised
  await reportIfNews(problems, config.reportBytes)
  await extensionsStep(config, 'failed').catch(console.error)
}

/** `prepare` and `clone` are for init containers, which end. */
export async function runAgent(config: AgentConfig, mode: string | undefined): Promise<void> {
  // Containers that run as another user share the group.
  process.umask(0o002)
  Object.assign(process.env, sharedEnv(config), UNATTENDED, { HOME: homeOf(config), GIT_LFS_SKIP_SMUDGE: '1' })

  await prepare(config)
  if (mode === 'clone') await cloneStep(config)
  else if (mode !== 'prepare') await setUp(config)
}
