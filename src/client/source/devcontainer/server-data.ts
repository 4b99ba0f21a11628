import { posix } from 'node:path'
import { isWithin } from './folders.ts'
import type { Service } from './service.ts'

const POSTGRES_HOME = '/var/lib/postgresql'
const POSTGRES_DATA = `${POSTGRES_HOME}/data`
const POSTGRES = /^(?:postgres|postgis|pgvector|timescaledb)$/

/** By the last steps of an image's name. Docker gives most of these a volume of their own accord. */
const DATA_PATHS: [RegExp, ...string[]][] = [
  [/(?:^|\/)(?:mysql|mysql-server|mariadb|percona|percona-server)$/, '/var/lib/mysql'],
  [/(?:^|\/)(?:mongo|mongodb-community-server)$/, '/data/db', '/data/configdb'],
  [/(?:^|\/)(?:mssql\/server|azure-sql-edge)$/, '/var/opt/mssql'],
  [/(?:^|\/)(?:redis|redis-stack|redis-stack-server|valkey|minio|neo4j)$/, '/data'],
  [/(?:^|\/)rabbitmq$/, '/var/lib/rabbitmq'],
  [/(?:^|\/)cassandra$/, '/var/lib/cassandra'],
  [/(?:^|\/)couchdb$/, '/opt/couchdb/data'],
  [/(?:^|\/)clickhouse(?:-server)?$/, '/var/lib/clickhouse'],
  [/(?:^|\/)elasticsearch$/, '/usr/share/elasticsearch/data'],
  [/(?:^|\/)opensearch$/, '/usr/share/opensearch/data'],
]

/** A bind of the host becomes a volume there, whatever its source. */
function keep(service: Service, path: string): void {
  const mount = service.mounts.findLast(({ target }) => posix.resolve(target) === path)
  if (mount?.type === 'bind') Object.assign(mount, { type: 'volume', source: undefined })
  const isScratch = service.mounts.some(({ type, target }) => type === 'tmpfs' && isWithin(target, path))
  // A mount further up is not enough: the container runtime would put the image's own volume over it.
  if (!mount && !isScratch) service.mounts.push({ type: 'volume', target: path, field: service.field })
}

/** PostgreSQL must own its folder, and a user who is not root does not own a mount point. */
function keepPostgres(service: Service): void {
  const targets = service.mounts.map(({ target }) => posix.resolve(target))
  const given = service.env.get('PGDATA')
  const usual = targets.includes(POSTGRES_HOME) && !targets.includes(POSTGRES_DATA) ? POSTGRES_HOME : POSTGRES_DATA
  const data = posix.resolve('/', given?.value || usual)
  const holders = [...targets, POSTGRES_DATA].filter((target) => isWithin(target, data))
  const mountPoint = holders.sort((a, b) => b.length - a.length)[0] ?? data
  keep(service, mountPoint)
  if (mountPoint === data) service.env.set('PGDATA', { value: `${data}/pgdata`, field: given?.field ?? service.field })
}

/** Puts a well-known server's data on the workspace's disk: a container's own files end with its pod. */
export function keepServerData(service: Service, image: string): void {
  const name = image.replace(/(?::[^/:@]*)?(?:@.*)?$/, '')
  const bitnami = /(?:^|\/)bitnami\w*\/(postgresql|mysql|mariadb|mongodb|redis|valkey|rabbitmq|kafka)$/.exec(name)?.[1]
  const mountsPostgres = service.mounts.some(({ target }) => posix.resolve(target) === POSTGRES_DATA)
  if (bitnami) keep(service, /^(?:redis|valkey)$/.test(bitnami) ? `/bitnami/${bitnami}/data` : `/bitnami/${bitnami}`)
  else if (POSTGRES.test(posix.basename(name)) || mountsPostgres) keepPostgres(service)
  else
    for (const path of DATA_PATHS.find(([pattern]) => pattern.test(name))?.slice(1) ?? []) keep(service, String(path))
}
