import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import {
  describe,
  findCondition,
  isApplied,
  isCustomKind,
  isKind,
  keeperOf,
  ObjectSet,
  refuseTypos,
  render,
  sync,
} from 'leasehold/sdk'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import packageJson from '../../package.json' with { type: 'json' }
import { ROOT } from '../support/programs.ts'
import { requestFor } from '../support/requests.ts'

// What each release stored in a real cluster. `npm run record-release` adds this version's; a released one's never changes.

const FOLDER = join(ROOT, 'test/fixtures/releases')
const paths = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.json'))

t.test('this version has recorded every hook', async (t) => {
  const missing = hooks.filter(({ name }) => !paths.some((path) => path.startsWith(`${packageJson.version}/${name}.`)))
  t.same(
    missing.map(({ name }) => name),
    [],
  )
})

/** Where each folder of the claim appears in each container. */
function layoutOf({ spec }: any): string[] {
  const claims = new Map(
    spec.volumes.map(({ name, persistentVolumeClaim }) => [name, persistentVolumeClaim?.claimName]),
  )
  return spec.containers.flatMap(({ name: container, volumeMounts = [] }) =>
    volumeMounts
      .filter(({ name }) => claims.get(name))
      .map(({ name, mountPath, subPath }) => `${container} ${mountPath} ${claims.get(name)}/${subPath}`),
  )
}

function harmTo(hook: any, child: any, desired: any): string[] {
  if (!desired) return ['is deleted']
  if (keeperOf(child) && !keeperOf(desired)) return ['loses its keeper']
  const { update } = hook.behaviour.children.find(({ kind }) => isKind(kind, child))
  const isWork = update !== 'OnDelete' && /^(PersistentVolumeClaim|Pod|Job|ManifestWork)$/.test(child.kind)
  return isWork && !isApplied({ spec: desired.spec } as any, child) ? ['changes'] : []
}

for (const path of paths) {
  t.test(path, async (t) => {
    const { parent, children, related, now: time } = JSON.parse(readFileSync(join(FOLDER, path), 'utf8'))
    const now = new Date(time)
    const hook: any = hooks.find(({ name }) => basename(path).startsWith(`${name}.`))
    const kinds = [hook.parent, ...(hook.behaviour.related ?? []).map(({ kind }) => kind)].filter(isCustomKind)
    for (const object of [parent, ...related]) {
      const kind = kinds.find((each) => isKind(each, object))
      if (kind) t.doesNotThrow(() => refuseTypos(kind, object), `every field of ${describe(object)} is known`)
    }

    const { response } = sync(hook, requestFor(hook, parent, children, related), now)
    const [desired, stored] = [new ObjectSet(response.children), new ObjectSet(children)]
    const harm = children.flatMap((child) =>
      harmTo(hook, child, desired.match(child)).map((what) => `${describe(child)} ${what}`),
    )
    t.same(harm, [], 'nothing is deleted, and running work is left alone')
    t.same(
      response.children.filter((child) => /^(Pod|Job)$/.test(child.kind) && !stored.match(child)),
      [],
      'nothing is started',
    )
    t.notOk(findCondition(response.status, 'Stalled'), 'it is still served')

    const pod = hook.name === 'workspace' && children.find(({ kind }) => kind === 'Pod')
    if (!pod) return
    const next = layoutOf(render(hook, parent, { now, related }).children.find(({ kind }) => kind === 'Pod'))
    t.not(layoutOf(pod).length, 0)
    t.same(
      layoutOf(pod).filter((mount) => !next.includes(mount)),
      [],
      'at its next start, its files are where they were',
    )
  })
}
