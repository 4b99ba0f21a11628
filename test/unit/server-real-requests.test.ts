import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { customize, finalize, sync } from '../../src/sdk/index.ts'
import { NOW, serveForTest } from '../support/hook-server.ts'
import { ROOT } from '../support/programs.ts'

const caller = (await serveForTest(t, { hooks })).call()

for (const relative of ['test/fixtures/hook-requests', '../shared/hook-requests']) {
  const folder = join(ROOT, relative)
  const skip = !existsSync(folder) && `${relative} is absent`
  t.test(`the requests in ${relative} get the SDK's answer, byte for byte`, { skip }, async (t) => {
    const files = readdirSync(folder).filter((file) => file.endsWith('.json'))
    t.ok(files.length > 0)
    for (const file of files) {
      const [, name, phase] = /^(.*?)-(sync|finalize|customize)\b/.exec(file) as string[]
      const hook: any = hooks.find((hook) => hook.name === name)
      const body = readFileSync(join(folder, file), 'utf8')
      const request = JSON.parse(body)
      const expected =
        phase === 'customize'
          ? customize(hook, request.parent)
          : (phase === 'sync' ? sync : finalize)(hook, request, NOW).response
      t.equal((await caller.post(`/${name}/${phase}`, body)).text, JSON.stringify(expected), file)
    }
  })
}

t.test("each hook's example renders", async (t) => {
  const { paths } = (await caller.get('/openapi.json')).json
  for (const path of hooks.map((hook) => `/${hook.name}/render`)) {
    const { status, text } = await caller.post(path, paths[path].post.requestBody.content['application/json'].example)
    t.equal(status, 200, status === 200 ? path : text)
  }
})
