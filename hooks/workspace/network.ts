import type { ClassSpec } from './class.ts'

const ALWAYS_DIRECT = ['localhost', '127.0.0.1', '::1', '.svc', '.cluster.local']

/** The name as a container runtime reads it: `node` is `docker.io/library/node`. */
function qualified(image: string): string {
  const [first = '', ...rest] = image.split('/')
  const hasRegistry = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost')
  const [registry, path] = hasRegistry ? [first, rest.join('/')] : ['docker.io', image]
  return `${registry}/${registry === 'docker.io' && !path.includes('/') ? 'library/' : ''}${path}`
}

/** The longest prefix wins, and it must end where a part of the name does. */
export function mirrored(image: string, { imageMirrors }: ClassSpec): string {
  if (!imageMirrors) return image
  const name = qualified(image)
  const [match] = Object.entries(imageMirrors)
    .map((pair) => pair.map((prefix) => prefix.replace(/\/$/, '')) as [string, string])
    .filter(
      ([from]) => name.startsWith(from) && (from.includes('/') ? /^([/:@]|$)/ : /^\//).test(name.slice(from.length)),
    )
    .sort(([a], [b]) => b.length - a.length)
  return match ? match[1] + name.slice(match[0].length) : image
}

/** What the class gives every container. */
export function classEnv({ proxy, env, serviceAccountName }: ClassSpec): Record<string, string> {
  const variables: Record<string, string> = {}
  if (proxy) {
    // Clients in a pod find the API server by its address, which the kubelet fills in.
    const apiServer = serviceAccountName ? ['$(KUBERNETES_SERVICE_HOST)'] : []
    const direct = [...new Set([...ALWAYS_DIRECT, ...apiServer, ...(proxy.noProxy ?? [])])].join(',')
    for (const [name, value] of Object.entries({
      http_proxy: proxy.http,
      https_proxy: proxy.https,
      no_proxy: direct,
    })) {
      if (value) Object.assign(variables, { [name]: value, [name.toUpperCase()]: value })
    }
  }
  return { ...variables, ...Object.fromEntries(Object.entries(env ?? {}).sort()) }
}
