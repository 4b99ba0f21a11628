import {
  type AgentConfig,
  CLAIM,
  CLAIM_ROOT,
  PROFILE_ROOT,
  RUN_ROOT,
  SYSTEM_ROOT,
} from '../../hooks/workspace/layout.ts'

// The agent's image links SYSTEM_ROOT to the claim, so paths below it mean the same in every container.

/** The toolbox as the agent's image has it. */
export const TOOLBOX_SOURCE = '/opt/toolbox'
export const TOOLBOX = `${SYSTEM_ROOT}/tools`
/** Outlives the pod. */
export const STATE = `${SYSTEM_ROOT}/state`
export const TRUST = `${SYSTEM_ROOT}/trust`
export const PROJECTS = `${CLAIM_ROOT}/${CLAIM.projects}`
export const GIT_CONFIG = `${RUN_ROOT}/gitconfig`
export const JAVA_TRUST = `${RUN_ROOT}/trust.jks`
export const COMMANDS = `${RUN_ROOT}/commands`

export const homeOf = ({ home = CLAIM.home }: AgentConfig) => `${CLAIM_ROOT}/${home}`
export const profileFile = (key: string) => `${PROFILE_ROOT}/${key}`
