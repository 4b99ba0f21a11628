import { BlockList, isIP } from 'node:net'

function inRange(address: string, range: string): boolean {
  const [network = '', bits] = range.split('/')
  const family = isIP(address) === 6 ? 'ipv6' : 'ipv4'
  if (!isIP(address) || isIP(address) !== isIP(network) || !(Number(bits) <= (family === 'ipv6' ? 128 : 32))) {
    return false
  }
  const list = new BlockList()
  list.addSubnet(network, Number(bits), family)
  return list.check(address, family)
}

/** The proxy that the environment names for a URL, by kubectl's rules: NO_PROXY takes hosts, domains and ranges. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const variable = (name: string) => env[name.toUpperCase()] || env[name]
  const proxy = variable(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy')
  if (!proxy) return undefined
  const host = url.hostname.replace(/^\[|\]$/g, '')
  const port = url.port || (url.protocol === 'https:' ? '443' : '80')
  const exempts = (entry: string) => {
    if (entry.includes('/')) return inRange(host, entry)
    const domain = entry.replace(/^\*?\./, '')
    return entry === '*' || [host, `${host}:${port}`].some((name) => name === domain || name.endsWith(`.${domain}`))
  }
  const exemptions = `localhost,127.0.0.0/8,::1,${variable('no_proxy') ?? ''}`.toLowerCase().split(/[\s,]+/)
  if (exemptions.filter(Boolean).some(exempts)) return undefined
  return proxy.includes('://') ? proxy : `http://${proxy}`
}
