import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { type Browser, chromium, type Page } from 'playwright-core'
import type { Test } from 'tap'
import { personalTenantName } from '../../hooks/tenant/index.ts'
import { DOOR_PORT, doorOf } from '../../hooks/workspace/index.ts'
import { PASS_HEADER, signPass } from '../../src/agent/pass.ts'
import { Keys } from '../../src/gateway/keys.ts'
import { DOMAIN, HOME, type ProviderFiles } from '../support/gateway.ts'
import { run, until } from '../support/programs.ts'
import { STOCK_IMAGE } from '../support/workspace-images.ts'
import type { Rig } from '../support/workspace-rig.ts'
import { tools, workspaceOf } from '../support/workspaces.ts'

const [DEV, PEER, OTHER] = ['dev@example.com', 'peer@example.com', 'other@example.com']
const NAMESPACE = personalTenantName(DEV)
/** A folder in which to keep a picture of each page. */
const PICTURES = process.env.LEASEHOLD_TEST_PICTURES

export const PEOPLE = { [DEV]: ['developers'], [PEER]: [], [OTHER]: ['developers'] }

async function picture(page: Page, name: string): Promise<void> {
  const looks = { desktop: [1000, 560, 'light'], dark: [1000, 560, 'dark'], phone: [375, 700, 'light'] } as const
  for (const [look, [width, height, colorScheme]] of Object.entries(looks)) {
    await page.setViewportSize({ width, height })
    await page.emulateMedia({ colorScheme })
    const overflow = await page.evaluate('document.documentElement.scrollWidth - innerWidth')
    if (overflow) throw new Error(`${name} is ${overflow} pixels too wide as ${look}`)
    if (PICTURES) await page.screenshot({ path: join(PICTURES, `${name}-${look}.png`), fullPage: true })
  }
  await page.setViewportSize({ width: 1280, height: 760 })
}

async function signIn(browser: Browser, email: string, address: string): Promise<Page> {
  const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage()
  page.setDefaultTimeout(240_000)
  await page.goto(address)
  await page.getByLabel('Email').fill(email)
  await Promise.all([page.waitForURL(`https://*.${DOMAIN}/**`), page.keyboard.press('Enter')])
  return page
}

const press = (page: Page, name: string, role: 'button' | 'link' = 'button') =>
  page.getByRole(role, { name, exact: true }).press('Enter')

async function openFile(page: Page, text: string): Promise<void> {
  await page.getByRole('treeitem', { name: 'index.html' }).first().click()
  await page.locator('.view-lines', { hasText: text }).click()
}

async function append(page: Page, text: string): Promise<void> {
  await page.keyboard.press('Control+End')
  await page.keyboard.type(text)
  await page.keyboard.press('Control+s')
}

/** What people do, and are refused, with a browser. `address` is the gateway's Service. */
export async function journey(t: Test, rig: Rig, provider: ProviderFiles, address: string): Promise<void> {
  const { cluster } = rig
  const browser = await chromium.launch({
    executablePath: rig.write('chromium', `#!/bin/sh\nexec ${rig.enter} chromium "$@"\n`),
    args: [`--host-resolver-rules=MAP *.${DOMAIN} ${address}:80`, '--ignore-certificate-errors'],
  })
  t.teardown(() => browser.close())
  const inApp = (...command: string[]) =>
    cluster.kubectl('exec', '-n', NAMESPACE, 'app', '-c', 'tools', '--', ...command)
  const saved = (text: string, seconds = 180) =>
    until(`"${text}" to be saved`, async () => (await inApp('cat', '/projects/app/index.html')).includes(text), seconds)
  const link = `${HOME}/workspaces/${NAMESPACE}/app/open`

  const page = await signIn(browser, DEV, HOME)
  const [editor, app] = [await page.context().newPage(), await page.context().newPage()]
  for (const each of [editor, app]) each.setDefaultTimeout(240_000)
  const violations: string[] = []
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && violations.push(message.text()))
  page.on('pageerror', (error) => violations.push(error.message))

  await t.test('from a first sign-in to an edit, the app, a stop and a wake', async (t) => {
    await page.getByText('No workspaces yet').waitFor()
    t.match(await cluster.get('tenant', NAMESPACE), { spec: { tier: 'people' } })
    await picture(page, 'empty')
    await press(page, 'Settings', 'link')
    await page.getByLabel('User').fill('dev')
    await page.getByLabel('Token', { exact: true }).fill('first-token')
    await press(page, 'Save token')
    await page.getByText('is stored').waitFor()
    await picture(page, 'settings')

    await page.goto(`${HOME}/new?url=https://unlisted.example.com/team/app`)
    t.match(await page.getByRole('alert').innerText(), 'not among the Git hosts')
    await picture(page, 'new')
    await editor.goto(`${HOME}/new?url=${rig.url('team/app.git')}`)
    t.match(await editor.locator('dl').innerText(), /team\/app.git.*stock.*httpd/s)
    await picture(editor, 'confirm')
    await press(editor, 'Create and open')
    await editor.locator('#steps li').nth(1).waitFor()
    await picture(editor, 'starting').catch((error) => editor.url().startsWith(HOME) && Promise.reject(error))
    await openFile(editor, 'Hello')
    t.match(editor.url(), /^https:\/\/app-[0-9a-f]{16}\./)
    await append(editor, ' from the browser')
    await saved('from the browser')
    if (PICTURES) await editor.screenshot({ path: join(PICTURES, 'editor.png') })

    await page.goto(HOME)
    await app.goto(HOME + (await page.getByRole('link', { name: 'web:8080' }).getAttribute('href')))
    t.match(app.url(), /^https:\/\/app-8080-[0-9a-f]{16}\./)
    t.equal(await app.innerText('body'), 'Hello from the browser')

    await press(page, 'Stop app')
    await page.locator('.state', { hasText: 'Stopped' }).waitFor()
    await editor.goto(link)
    await editor.getByRole('heading', { name: 'Starting app' }).waitFor()
    await openFile(editor, 'from the browser')
    await page.locator('.state', { hasText: 'Running' }).waitFor()
  })

  await t.test('with two replicas, killing each in turn signs nobody out', async (t) => {
    const grants = () => readFileSync(provider.path('grants.log'), 'utf8').split('authorization_code').length
    const before = grants()
    const selector = ['-n', 'leasehold-system', '-l', 'app.kubernetes.io/name=leasehold-gateway']
    for (const { metadata, status } of (await cluster.get('pods', ...selector)).items) {
      const container = status.containerStatuses[0].containerID.replace('containerd://', '')
      await cluster.run(['ctr', '-n', 'k8s.io', 'tasks', 'kill', '--signal', 'SIGKILL', container])
      await until('the page', async () => (await page.goto(HOME))?.ok())
      t.equal(await page.locator('h3').innerText(), 'app')
      await cluster.until('it to come back', async () => {
        const [{ restartCount, ready }] = (await cluster.get('pod', '-n', metadata.namespace, metadata.name)).status
          .containerStatuses
        return restartCount > 0 && ready
      })
    }
    // The editor's notice that it is reconnecting can come late, and swallows keys while it is up.
    const typeAgain = async () => {
      await editor.locator('.monaco-dialog-box').waitFor({ state: 'detached' })
      await openFile(editor, 'from the browser')
      await append(editor, ' again')
      return saved('again', 15)
    }
    await until('the editor to carry on', typeAgain, 300)
    t.equal(grants(), before, 'and the editor has carried on, with no new sign-in')
  })

  const side = { owner: DEV, devfile: { schemaVersion: '2.3.0', components: [tools({ image: STOCK_IMAGE })] } }
  await t.test('what is refused', async (t) => {
    const origin = new URL(editor.url()).origin
    const curl = async (...args: string[]) =>
      (await run(rig.enter, ['curl', '-sko', '/dev/null', '-w', '%{http_code}', ...args])).stdout
    t.equal(await curl('--connect-to', `::${address}:80`, `${origin}/healthz`), '401', 'a visitor who is not signed in')
    const stranger = await signIn(browser, OTHER, origin)
    t.match(await stranger.getByRole('alert').innerText(), 'no access', 'a member of another tenant')
    await picture(stranger, 'refused')

    await cluster.apply(workspaceOf('side', side, NAMESPACE))
    const doorAt = (name: string) =>
      cluster.until(`${name}'s door`, async () =>
        doorOf(await cluster.get('-n', NAMESPACE, 'workspace', name), await cluster.get('-n', NAMESPACE, 'pod', name)),
      )
    const [door, another] = [await doorAt('app'), await doorAt('side')]
    const signer = new Keys().load(readFileSync(provider.path('keys.pem'), 'utf8')).signerFor(door.publicKeys)
    const knock = async (pass: Promise<string> | string) =>
      curl('-H', `${PASS_HEADER}: ${await pass}`, `http://${door.host}:${DOOR_PORT}/`)
    t.equal(await knock(signPass(signer, door, 8080)), '200')
    t.equal(await knock(''), '401', "the pod's address alone")
    t.equal(await knock(signPass(signer, door, 8080, new Date(Date.now() - 120_000))), '401', 'an expired token')
    t.equal(await knock(signPass(signer, another, 8080)), '401', "another workspace's token")

    await app.reload()
    const answers: Record<string, number> = {}
    const network = await app.context().newCDPSession(app)
    await network.send('Network.enable')
    // The page is not shown these answers, so they are read below it.
    network.on('Network.responseReceivedExtraInfo', ({ requestId, statusCode }) =>
      Object.assign(answers, { [requestId]: statusCode }),
    )
    const stop = `${HOME}/workspaces/${NAMESPACE}/app/stop`
    await app.evaluate(`Promise.allSettled([
      fetch('${stop}', { method: 'POST', mode: 'no-cors', credentials: 'include' }),
      fetch('${HOME}/', { credentials: 'include' }),
      fetch('${origin}/healthz', { mode: 'no-cors', credentials: 'include' }),
    ])`)
    await until('three answers', () => Object.values(answers).filter((code) => code === 403).length === 3)
    t.match(
      await cluster.get('-n', NAMESPACE, 'workspace', 'app'),
      { status: { phase: 'Running' } },
      "requests from a workspace's app",
    )
    const connects = `new Promise((done) => Object.assign(new WebSocket('${origin.replace('https', 'wss')}/'), { onopen: () => done(true), onerror: () => done(false) }))`
    t.equal(await app.evaluate(connects), false, 'and its WebSocket')
    t.equal(await app.evaluate('document.cookie'), '')

    const members = (...more: object[]) =>
      JSON.stringify({ spec: { members: [{ kind: 'User', name: DEV, role: 'owner' }, ...more] } })
    await cluster.kubectl(
      'patch',
      'tenant',
      NAMESPACE,
      '--type=merge',
      '-p',
      members({ kind: 'User', name: PEER, role: 'developer' }),
    )
    await cluster.kubectl(
      'patch',
      '-n',
      NAMESPACE,
      'workspace',
      'app',
      '--type=merge',
      '-p',
      JSON.stringify({ spec: { sharedWith: [{ kind: 'User', name: PEER }] } }),
    )
    const guest = await signIn(browser, PEER, HOME)
    await guest.getByText('Shared with you').waitFor()
    await guest.goto(`${origin}/healthz`)
    await guest.evaluate(
      `new Promise((onopen) => { window.socket = Object.assign(new WebSocket('${origin.replace('https', 'wss')}/'), { onopen }) })`,
    )
    const removed = Date.now()
    await cluster.kubectl('patch', 'tenant', NAMESPACE, '--type=merge', '-p', members())
    await until('their WebSocket to close', () => guest.evaluate('socket.readyState === 3'))
    t.comment(`a removed member's WebSocket closed after ${Math.round((Date.now() - removed) / 1000)} s`)
    const logs = ['logs', '-n', 'leasehold-system', '-l', 'app.kubernetes.io/name=leasehold-gateway', '-c', 'gateway']
    t.match(await cluster.kubectl(...logs), 'access has ended', 'it was the gateway that closed it')
    t.equal((await guest.reload())?.status(), 403, 'a removed member')
  })

  await t.test('a failure is explained as text; delete, restore and sign out', async (t) => {
    const broken = { ...side, devfile: { schemaVersion: '2.3.0', components: [tools({ memoryLimit: '<img src=x>' })] } }
    await cluster.apply(workspaceOf('reports', broken, NAMESPACE))
    await page.goto(HOME)
    await page.getByText('memoryLimit').waitFor()
    t.equal(await page.locator('main img').count(), 0)
    await press(page, 'Stop side')
    await page.locator('.state', { hasText: 'Stopped' }).waitFor()
    await picture(page, 'list')
    await press(page, 'Open reports', 'link')
    t.match(await page.getByRole('alert').innerText(), 'memoryLimit')
    await picture(page, 'failed')
    await page.goto(HOME)
    await press(page, 'Delete side', 'link')
    await page.getByRole('heading', { name: 'Delete side?' }).waitFor()
    await picture(page, 'delete')
    await press(page, 'Delete')
    await page.getByRole('heading', { name: 'reports' }).waitFor()
    await page.getByRole('heading', { name: 'side' }).waitFor({ state: 'detached' })
    await page.goto(`${HOME}/trash`)
    await picture(page, 'trash')
    await press(page, 'Restore side')
    await page.getByRole('link', { name: 'Open side' }).waitFor()
    await press(page, 'Sign out')
    await page.getByRole('heading', { name: 'Signed out' }).waitFor()
    await picture(page, 'signed-out')
    t.same(violations, [])
  })
}
