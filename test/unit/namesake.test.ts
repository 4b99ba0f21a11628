import t from 'tap'
import { Workspace, workspaceHook } from '../../hooks/workspace/index.ts'
import { checkedWorkspace } from '../../src/client/workspaces/check.ts'
import { applyWorkspace } from '../../src/client/workspaces/lifecycle.ts'
import { render } from '../../src/sdk/index.ts'

const git = (name: string, origin: string) => ({ name, git: { remotes: { origin } } })
const APP = git('app', 'https://git.example.com/Team/app.git')
const OTHER = git('app', 'https://git.example.com/other/app.git')
const LIBRARY = git('library', 'https://git.example.com/team/library.git')
const ZIP = { name: 'app', zip: { location: 'https://example.com/app.zip' } }

const workspaceOf = (projects: object[]) =>
  checkedWorkspace({ name: 'app', namespace: 'dev' }, { schemaVersion: '2.3.0', variables: { team: 'team' }, projects })

/** `up`, where the earlier workspace exists, or where only the claim that the hook gave it is left, with no mark. */
async function up(earlier: object[], now: object[], exists: boolean, named = false) {
  const workspace = workspaceOf(earlier)
  const { children } = render(workspaceHook, workspace, { now: new Date() }) as any
  const claim = children.find(({ kind }: any) => kind === 'PersistentVolumeClaim')
  const client: any = {
    find: async (kind: unknown) => (kind === Workspace ? exists && workspace : claim),
    create: async (_: unknown, object: unknown) => object,
    patch: async () => workspace,
  }
  return (await applyWorkspace(client, workspaceOf(now), { named })).outcome
}

for (const exists of [true, false]) {
  t.test(`up gives no repository the files of ${exists ? 'a workspace' : 'a kept claim'} of another`, async (t) => {
    const holds = /workspace "app" holds git.example.com\/Team\/app\. Choose a name/
    await t.rejects(up([APP], [OTHER], exists), holds)
    await t.rejects(up([APP], [LIBRARY], exists), holds)
    await t.rejects(up([APP], [], exists), holds)
    await t.rejects(up([LIBRARY, APP], [LIBRARY, OTHER], exists), holds, 'though both list one library')
    const accepted = exists ? /^(updated|unchanged)$/ : /^restored$/
    const same: [object[], object[]][] = [
      [[APP], [git('app', 'git@git.example.com:team/app')]],
      [[APP], [git('app', 'https://git.example.com/{{team}}/app')]],
      [[APP, LIBRARY], [APP]],
      [[APP], [LIBRARY, APP]],
      [[ZIP], [ZIP]],
      [[], [APP]],
    ]
    for (const [earlier, now] of same) t.match(await up(earlier, now, exists), accepted, JSON.stringify(now))
    t.match(await up([APP], [OTHER], exists, true), accepted, 'unless the name was given')
  })
}
