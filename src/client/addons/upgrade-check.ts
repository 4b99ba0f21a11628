import { type AnyAddon, outsideApis, type Package, resolveAddon, versionOf } from '../../../hooks/addon/index.ts'
import { Ranges } from '../../../hooks/addon/resolve/index.ts'

export interface UpgradeSurvey {
  packages: readonly Package[]
  addons: readonly AnyAddon[]
  clusterAddons: readonly AnyAddon[]
  /** Kubernetes versions, as in `1.34.3`. */
  from: string
  to: string
}

export interface UpgradeVerdict {
  kind: string
  namespace?: string
  name: string
  package: string
  version: string
  /** `unknown` is for a version that does not say, or leans on an API that Kubernetes may remove. */
  verdict: 'ready' | 'blocks' | 'unknown'
  supports?: string
  advice?: string
}

/** What each installed add-on means for a cluster upgrade, and the way forward for those that block it. */
export function checkUpgrade(survey: UpgradeSurvey): UpgradeVerdict[] {
  const { packages, addons, clusterAddons, to } = survey
  const ranges = new Ranges()
  const byName = new Map(packages.map((offered) => [offered.metadata.name, offered]))
  const unstable = new Set(outsideApis(packages).filter((api) => /(^|\/)v\d+(alpha|beta)\d+\//.test(api)))
  const adviceFor = adviser(survey, ranges)
  return [...clusterAddons, ...addons].flatMap((addon): UpgradeVerdict | [] => {
    const installed = addon.status?.installed
    if (!installed) return []
    // The catalogue may have learnt more since the install.
    const { kubeVersion: supports, needs } = versionOf(byName.get(addon.spec.package), installed.version) ?? installed
    const { name, namespace } = addon.metadata
    const about = {
      kind: addon.kind,
      namespace,
      name,
      package: addon.spec.package,
      version: installed.version,
      supports,
    }
    if (!ranges.covers(supports, to)) return { ...about, verdict: 'blocks', advice: adviceFor(addon) }
    const shaky = needs?.filter((api) => unstable.has(api)).join(', ')
    if (shaky) return { ...about, verdict: 'unknown', advice: `check that ${to} still serves ${shaky}` }
    return supports
      ? { ...about, verdict: 'ready' }
      : { ...about, verdict: 'unknown', advice: 'it gives no kubeVersion' }
  })
}

function adviser({ packages, addons, clusterAddons, from, to }: UpgradeSurvey, ranges: Ranges) {
  const usableToday = packages.map((offered) => {
    const versions = offered.spec.versions.filter(({ kubeVersion }) => ranges.covers(kubeVersion, from))
    return Object.freeze({ ...offered, spec: { ...offered.spec, versions } })
  })
  const byNamespace = new Map<string | undefined, AnyAddon[]>([[undefined, [...addons]]])
  for (const addon of addons) {
    const { namespace } = addon.metadata
    byNamespace.set(namespace, [...(byNamespace.get(namespace) ?? []), addon])
  }
  return (addon: AnyAddon): string => {
    const near = byNamespace.get(addon.metadata.namespace) ?? []
    const attempt = (catalogue: readonly Package[], version?: string) => {
      const asked = { ...addon, spec: { ...addon.spec, version } }
      const result = resolveAddon({ addon: asked, packages: catalogue, addons: near, clusterAddons, kubeVersion: to })
      const chosen = result.solved && result.choices.find((choice) => choice.package === addon.spec.package)
      return { version: chosen ? chosen.version : undefined, why: result.solved ? '' : result.message }
    }
    const inRange = attempt(usableToday, addon.spec.version).version
    if (inRange)
      return `upgrade it to ${inRange} first${addon.spec.approval === 'Manual' ? ', by approving its plan' : ''}`
    const beyond = attempt(usableToday).version
    if (beyond) return `widen spec.version (${addon.spec.version}) to take ${beyond} first`
    const { version, why } = attempt(packages)
    return version ? `no version supports both ${from} and ${to}: ${version} can be installed only afterwards` : why
  }
}
