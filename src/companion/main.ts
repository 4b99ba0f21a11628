import { type CompanionSettings, SETTINGS_VARIABLE } from '../../hooks/virtual-cluster/layout.ts'
import { Client, loadConnection } from '../client/index.ts'
import { accompany } from './accompany.ts'
import { prepare, setup } from './prepare.ts'

const STEPS = { setup, prepare, companion: accompany }

/** Leasehold's part in a virtual cluster's pods. */
export async function runStep(step: keyof typeof STEPS): Promise<void> {
  const settings = process.env[SETTINGS_VARIABLE]
  if (!settings) throw new Error(`this runs only in a virtual cluster's pod, which sets ${SETTINGS_VARIABLE}`)
  await STEPS[step](new Client(loadConnection()), JSON.parse(settings) as CompanionSettings)
}
