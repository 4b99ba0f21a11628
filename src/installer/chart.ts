import { hash } from 'node:crypto'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { AddonInstaller, INSTALLER_NAME, jobNamespaceOf, type PackageVersion } from '../../hooks/addon/index.ts'
import { HelmError } from './helm.ts'
import { Refusal } from './refusal.ts'
import { decoded, Secret } from './secrets.ts'
import type { Session } from './session.ts'

/** The proxy and the authorities are for the chart's repository alone: the API server has its own. */
async function networkEnv({ client, helm }: Session): Promise<NodeJS.ProcessEnv> {
  const { proxy, certificateAuthorities } = (await client.find(AddonInstaller, { name: INSTALLER_NAME }))?.spec ?? {}
  // Go reads this folder besides the system's own bundle.
  const trust = certificateAuthorities && { SSL_CERT_DIR: await helm.folder({ 'private.pem': certificateAuthorities }) }
  return {
    ...trust,
    ...(proxy && { HTTP_PROXY: proxy.http, HTTPS_PROXY: proxy.https, NO_PROXY: proxy.noProxy?.join(',') }),
  }
}

async function signIn({ client, addon, secrets }: Session, name: string | undefined): Promise<string[]> {
  if (!name) return []
  const namespace = jobNamespaceOf(addon)
  const secret = await client.find(Secret, { namespace, name })
  if (!secret?.data?.username || !secret.data.password) {
    throw new Refusal(
      'SecretNotFound',
      `the chart's repository needs Secret ${namespace}/${name}, with username and password`,
    )
  }
  secrets.addAllOf(secret, 1)
  return ['username', 'password'].map((key) => `--${key}=${decoded(secret.data[key]).trim()}`)
}

/** Downloads a chart, and returns the path of its archive if that has the pinned digest. */
export async function fetchChart(session: Session, { chart, version }: PackageVersion): Promise<string> {
  const { repository, name, digest } = chart
  const source = repository.startsWith('oci:')
    ? [`${repository.replace(/\/$/, '')}/${name}`]
    : [name, `--repo=${repository}`]
  const folder = await session.helm.folder()
  const flags = [
    `--version=${chart.version ?? version}`,
    `--destination=${folder}`,
    ...(await signIn(session, chart.credentials)),
  ]
  await session.helm.run(['pull', ...source, ...flags], await networkEnv(session)).catch((error) => {
    throw error instanceof HelmError
      ? new Refusal('ChartUnavailable', `cannot download ${name}: ${error.message}`)
      : error
  })
  const archive = join(folder, (await readdir(folder))[0] as string)
  const found = `sha256:${hash('sha256', await readFile(archive), 'hex')}`
  if (found === digest) return archive
  throw new Refusal(
    'ChartDigestMismatch',
    `${repository} serves ${name} ${chart.version ?? version} as ${found}, but the Package pins ${digest}`,
  )
}
