import type { Container, EnvVar, Lifecycle, SecurityContext } from 'kubernetes-types/core/v1.js'
import { childName } from 'leasehold/sdk'
import { shellArgv } from './devfile/commands.ts'
import { keepsEntrypoint, type PlacedContainer } from './devfile/components.ts'
import { ATTRIBUTES, type Env } from './devfile/schema.ts'
import { identityEnv, metadataEnv } from './devworkspace.ts'
import { TOOLS } from './layout.ts'
import { mountsOf, sourcesOf } from './mounts.ts'
import { classEnv, mirrored } from './network.ts'
import type { Plan } from './plan.ts'
import { mainResources, sideResources } from './sizes.ts'
import { skipIfUnfetched } from './unfetched.ts'

export const RESTRICTED: SecurityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } }

export function envList(variables: Record<string, string>): EnvVar[] {
  return Object.entries(variables).map(([name, value]) => (value === '' ? { name } : { name, value }))
}

/** Kubernetes would read $(...) and $$ in a variable's value as its own syntax. */
export const jsonValue = (value: unknown) => JSON.stringify(value).replaceAll('$', '\\u0024')

const envMap = (env: Env = []) => Object.fromEntries(env.map(({ name, value = '' }) => [name, String(value)]))

/** The project variables come first, so that later values can refer to them as `$(PROJECT_SOURCE)`. */
function envOf(plan: Plan, component: PlacedContainer, shared: Record<string, string>): EnvVar[] {
  const sources = sourcesOf(plan, component)
  const gallery = plan.class.extensionGallery
  const isMain = component === plan.main
  const variables = {
    ...(sources && { PROJECTS_ROOT: sources.root, PROJECT_SOURCE: sources.source }),
    ...identityEnv(plan),
    ...(plan.metadata && metadataEnv(plan)),
    DEVWORKSPACE_COMPONENT_NAME: component.name,
    ...(isMain && gallery && { EXTENSIONS_GALLERY: JSON.stringify(gallery) }),
    ...shared,
    ...(plan.workedIn.has(component) && { HOME: plan.user.home }),
    ...envMap(component.container.env),
  }
  // Nothing may overrule it: the toolbox finds a container's jobs by it.
  variables.DEVWORKSPACE_COMPONENT_NAME = component.name
  return envList(variables)
}

/** Builds the devfile's containers. What they share is worked out once, so that cost stays linear. */
export class ContainerBuilder {
  readonly #plan: Plan
  readonly #env: Record<string, string>
  /** The containers in which the agent runs commands. */
  readonly #entered = new Set<string>()
  readonly #preStop = new Map<string, string>()

  constructor(plan: Plan) {
    this.#plan = plan
    this.#env = classEnv(plan.class)
    for (const { attributes } of [...plan.components.values(), plan]) {
      Object.assign(this.#env, envMap(attributes?.[ATTRIBUTES.workspaceEnv]))
    }
    if (plan.hasAgent) {
      this.#entered.add(plan.main.name)
      for (const command of plan.commands.runnable.values())
        if ('container' in command) this.#entered.add(command.container)
    }
    for (const { container, script } of plan.events.preStop) {
      this.#preStop.set(container, `${this.#preStop.get(container) ?? ''}(\n${script}\n)\n`)
    }
  }

  lasting(component: PlacedContainer): Container {
    const { name, container } = component
    const entered = this.#entered.has(name)
    const built = this.#base(component, entered)
    const lifecycle: Lifecycle = {}
    const preStop = this.#preStop.get(name)
    if (preStop) lifecycle.preStop = { exec: { command: shellArgv(preStop) } }
    if (!keepsEntrypoint(component, this.#plan.workedIn.has(component))) {
      built.command = entered ? [`${TOOLS}/runner`] : ['tail', '-f', '/dev/null']
    } else {
      if (entered) lifecycle.postStart = { exec: { command: [`${TOOLS}/runner`, '--detach'] } }
      // An image whose default is a shell or an interpreter then waits for input, where it would have exited.
      if (!built.command && !built.args) built.stdin = true
    }
    if (preStop || lifecycle.postStart) built.lifecycle = lifecycle
    const ports = new Map(
      container.endpoints?.map(({ targetPort, protocol }) => [
        `${targetPort} ${protocol === 'udp'}`,
        { containerPort: targetPort, protocol: protocol === 'udp' ? 'UDP' : 'TCP' },
      ]),
    )
    if (ports.size > 0) built.ports = [...ports.values()]
    return built
  }

  preStart(): Container[] {
    return this.#plan.events.preStart.map(({ container, script }, index) => {
      const component = this.#plan.components.get(container) as PlacedContainer
      const withTools = this.#plan.hasAgent && script !== undefined
      const {
        startupProbe: _s,
        readinessProbe: _r,
        livenessProbe: _l,
        args,
        ...built
      } = this.#base(component, withTools)
      const name = childName(['leasehold', `pre${index + 1}`, container])
      // Kubernetes would read $(...) and $$ in a command as its own syntax.
      const program = script
        ? { command: shellArgv(`${skipIfUnfetched()}\n${script}`.replaceAll('$', '$$$$')) }
        : args && { args }
      return { ...built, ...program, name, terminationMessagePolicy: 'FallbackToLogsOnError' }
    })
  }

  #base(component: PlacedContainer, withTools: boolean): Container {
    const plan = this.#plan
    const { name, container, attributes } = component
    const given = attributes?.[ATTRIBUTES.containerOverrides] ?? {}
    const { securityContext, resources: _merged, envFrom: _ignored, ...overrides } = given
    // Root in a user namespace needs the default capabilities to install packages.
    const security = plan.class.user.uid === 0 ? securityContext : { ...securityContext, ...RESTRICTED }
    const volumeMounts = mountsOf(plan, component, withTools)
    return {
      name,
      image: mirrored(container.image, plan.class),
      ...(container.command?.length && { command: container.command.map(String) }),
      ...(container.args?.length && { args: container.args.map(String) }),
      env: envOf(plan, component, this.#env),
      resources:
        component === plan.main ? mainResources(component, plan.size, plan.editor?.memory) : sideResources(component),
      ...(volumeMounts.length > 0 && { volumeMounts }),
      ...(security && { securityContext: security }),
      ...overrides,
    }
  }
}
