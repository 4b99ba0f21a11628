import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { chromium, type Page } from 'playwright-core'
import type { Test } from 'tap'
import { git, repository } from '../support/git-repositories.ts'
import { CLI, run, until } from '../support/programs.ts'
import { BARE_IMAGE, STOCK_IMAGE } from '../support/workspace-images.ts'
import type { Rig } from '../support/workspace-rig.ts'

const DEVFILE = `schemaVersion: 2.2.2
attributes:
  leasehold.dev/user: dev
  leasehold.dev/settings: {files.autoSave: "off", workbench.startupEditor: none}
components:
  - name: tools
    container:
      image: ${STOCK_IMAGE}
      env: [{name: PORT, value: 8080}]
commands:
  - id: set-up
    exec: {component: tools, commandLine: sdk >> ~/starts}
  - id: build
    exec: {component: tools, label: Build it, commandLine: "echo built with $(sdk) on $PORT | tee ~/built"}
events:
  postStart: [set-up]
`

async function pick(page: Page, typed: string, shown: string): Promise<void> {
  await page.keyboard.press('F1')
  await page.locator('.quick-input-box input').fill(typed)
  await page.locator('.quick-input-list .monaco-list-row', { hasText: shown }).first().click()
}

export async function openBrowser(t: Test, rig: Rig): Promise<Page> {
  const executablePath = rig.write('chromium', `#!/bin/sh\nexec ${rig.enter} chromium "$@"\n`)
  const browser = await chromium.launch({ executablePath })
  t.teardown(() => browser.close())
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } })
  page.setDefaultTimeout(180_000)
  return page
}

async function typeInTerminal(page: Page, rig: Rig, workspace: string, line: string): Promise<void> {
  await pick(page, '>Terminal: Create New Terminal', 'Create New Terminal')
  await until('the shell', () => rig.ssh(workspace, 'test -e /dev/pts/0 && echo started'))
  await page.locator('.terminal.xterm').last().click()
  await page.keyboard.type(`${line}\n`)
}

export async function openReadme(page: Page, link: string): Promise<void> {
  await page.goto(link)
  await page.getByRole('treeitem', { name: 'README.md' }).first().click()
  await page.locator('.view-lines', { hasText: 'Hello' }).waitFor()
}

/** What a developer does on the first day, with the real command, editor, browser and ssh. */
export async function journey(t: Test, rig: Rig): Promise<void> {
  const origin = repository(join(rig.gitFolder, 'team/app.git'), { 'README.md': 'Hello', 'devfile.yaml': DEVFILE })
  await rig.addVolume('app')
  const up = await rig.serve(process.execPath, CLI, 'up', rig.url('team/app.git'), '--no-browser')
  t.match(up.stderr(), /Fetching app.*Running set-up/s, 'each step is shown')
  const pod = await rig.pod('app')
  t.match(readFileSync(join(rig.gitFolder, 'proxy.log'), 'utf8'), pod.status.podIP, 'the clone went through the proxy')

  const page = await openBrowser(t, rig)
  await openReadme(page, up.line)
  await page.locator('.view-lines', { hasText: 'Hello' }).click()
  await page.keyboard.press('Control+End')
  await page.keyboard.type(' from the browser')
  await page.keyboard.press('Control+s')
  await until('the file to be saved', async () =>
    (await rig.ssh('app', 'cat $PROJECT_SOURCE/README.md')).endsWith('browser'),
  )

  await typeInTerminal(page, rig, 'app', 'git commit -am "Edit with $(sdk), as $(whoami)" && git push')
  await until('the push', () => git(origin, 'log', '--oneline').includes('Edit with'))
  t.equal(
    git(origin, 'log', '-1', '--format=%an <%ae>: %s'),
    'Dev "D" Example <dev@example.com>: Edit with sdk 1.0, as dev',
  )
  t.equal(git(origin, 'show', 'HEAD:README.md'), 'Hello from the browser')
  if (process.env.LEASEHOLD_TEST_SCREENSHOT) {
    // The terminal draws on a canvas, so there is no element to wait for.
    await page.waitForTimeout(5000)
    await page.screenshot({ path: process.env.LEASEHOLD_TEST_SCREENSHOT })
  }

  await pick(page, 'task devfile', 'devfile: Build it')
  t.equal(
    await until('the task', () => rig.ssh('app', 'cat ~/built')),
    'built with sdk 1.0 on 8080',
    'commands are tasks',
  )
  t.match(await rig.leasehold(['run', 'app', 'build']), { code: 0, stdout: /built with sdk 1.0 on 8080/ })

  const outside = await run(rig.enter, ['curl', '-sm', '10', `http://${pod.status.podIP}:13337/healthz`])
  t.equal(outside.code, 7, "the editor is not on the pod's address")
  t.equal(
    await rig.ssh('app', 'cat ~/.toolrc; ls /var/run/secrets/kubernetes.io 2>/dev/null | wc -l'),
    'from-the-image\n0',
  )

  const editorPid = () => rig.ssh('app', 'grep -l -e "--disable-telemetr[y]" /proc/[0-9]*/cmdline | cut -d/ -f3')
  const first = await editorPid()
  await rig.ssh('app', `kill -9 ${first.replaceAll('\n', ' ')}`)
  await until('the editor to come back', () => rig.ssh('app', 'curl -fs localhost:13337/healthz'))
  t.not(await editorPid(), first)

  await rig.setToken('second-token')
  // The kubelet refreshes Secrets about once a minute, and at once when the pod changes.
  await until('the new token', async () => {
    await rig.cluster.kubectl('annotate', '-n', rig.namespace, 'pod/app', '--overwrite', `example.com/at=${Date.now()}`)
    return rig.ssh('app', 'git -C $PROJECT_SOURCE ls-remote')
  })
  t.equal((await rig.pod('app')).metadata.uid, pod.metadata.uid, 'a rotated token needs no restart')

  await rig.ssh('app', 'cd $PROJECT_SOURCE && printf ", not pushed" >>README.md')
  t.match(await rig.leasehold(['stop', 'app']), { code: 0 })
  await up.ended
  t.match(await rig.leasehold(['start', 'app']), { code: 0 })
  t.notOk((await rig.pod('app')).spec.initContainers, 'a second start has nothing to copy')
  const again = await rig.serve(process.execPath, CLI, 'open', 'app', '--no-browser')
  await openReadme(page, again.line)
  t.match(
    await page.locator('.view-lines', { hasText: 'Hello' }).innerText(),
    /Hello\sfrom\sthe\sbrowser,\snot\spushed/,
  )
  t.equal(await rig.ssh('app', 'cat ~/starts'), 'sdk 1.0\nsdk 1.0', 'home persists, and postStart ran at each start')

  t.match(await rig.leasehold(['ssh', 'app', '--setup']), { code: 0 })
  const options = ['-F', join(rig.folder, 'home/.ssh/config')]
  const host = `app.${rig.namespace}.leasehold`
  const login = await run(rig.enter, ['ssh', ...options, '-tt', host], { input: 'echo "$(tty) in $PWD"; exit\n' })
  t.match(login.stdout, /\/dev\/pts\/\d+ in \/projects\/app/, 'plain ssh gets a terminal')
  await run(rig.enter, ['scp', ...options, `${host}:built`, rig.folder])
  t.match(readFileSync(join(rig.folder, 'built'), 'utf8'), 'built with', 'and scp copies files')
  await rig.leasehold(['stop', 'app'])
}

export async function withoutGlibc(t: Test, rig: Rig): Promise<void> {
  repository(join(rig.gitFolder, 'team/small.git'), { 'README.md': 'Hello' })
  await rig.addVolume('small')
  const up = await rig.serve(
    process.execPath,
    CLI,
    'up',
    rig.url('team/small.git'),
    '--image',
    BARE_IMAGE,
    '--no-browser',
  )
  const page = await openBrowser(t, rig)
  await openReadme(page, up.line)
  await typeInTerminal(page, rig, 'small', 'git log --format=%s >~/typed')
  t.equal(await until('the terminal', () => rig.ssh('small', 'cat ~/typed')), 'Write README.md')
  await t.resolves(
    page.locator('.statusbar-item', { hasText: 'main' }).first().waitFor(),
    'extensions run: Git shows the branch',
  )
  await rig.leasehold(['stop', 'small'])
}
