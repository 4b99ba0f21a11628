import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Test } from 'tap'
import { git, repository } from '../support/git-repositories.ts'
import { run, until } from '../support/programs.ts'
import { BARE_IMAGE, STOCK_IMAGE } from '../support/workspace-images.ts'
import type { Rig } from '../support/workspace-rig.ts'
import { exec, gitProject, tools, workspaceOf } from '../support/workspaces.ts'

const bare = (container: object = {}) => tools({ image: BARE_IMAGE, ...container })
const ONCE = { 'leasehold.dev/once': true }
const side = (name: string, container: object) => ({ name, container: { image: BARE_IMAGE, ...container } })

async function failuresLeaveItUsable(t: Test, rig: Rig) {
  await rig.create('broken', {
    editor: 'ssh',
    devfile: {
      projects: [gitProject('missing', rig.url('team/missing.git')), gitProject('lib', rig.url('team/lib.git'))],
      components: [bare({ args: ['tail', '-f', '/dev/null'] })],
      commands: [
        exec('early', 'touch early.log'),
        { ...exec('install', 'echo built >build.log'), attributes: ONCE },
        exec('fail', 'echo the last words; exit 3'),
        exec('later', 'touch ~/later'),
      ],
      events: { preStart: ['early'], postStart: ['install', 'fail', 'later'] },
    },
  })
  t.match(await rig.reaches('broken', 'CloneFailed'), {
    phase: 'Running',
    problems: [{ reason: 'CloneFailed', message: /could not fetch missing.*are skipped/, output: /not found/ }],
  })
  await rig.cluster.kubectl('wait', '-n', rig.namespace, 'pod/broken', '--for=condition=Ready', '--timeout=120s')
  t.match((await rig.leasehold(['logs', 'broken'])).stdout, 'not found', "the log survives the agent's report")
  t.equal(await rig.ssh('broken', 'whoami; ls -A /projects/missing; cat /projects/lib/lib.txt'), 'user\nlibrary')
  await rig.ssh('broken', 'cd /projects/lib && echo mine >lib.txt && git commit -qam Mine && git push -q')
  t.equal(git(join(rig.gitFolder, 'team/lib.git'), 'log', '-1', '--format=%s'), 'Mine', 'an image with no Git can push')

  repository(join(rig.gitFolder, 'team/missing.git'), { 'found.txt': 'found' })
  await rig.ssh('broken', 'echo unsaved >/projects/lib/lib.txt')
  const restart = await rig.leasehold(['restart', 'broken'])
  t.match(restart.stderr, 'the last words', 'the command shows the last lines')
  t.equal(await rig.ssh('broken', 'cat /projects/lib/lib.txt /projects/missing/found.txt'), 'unsaved\nfound')
  t.match((await rig.reaches('broken', 'PostStartFailed')).problems, [
    { message: 'the command fail failed: exit code 3', output: 'the last words' },
  ])
  t.equal(await rig.ssh('broken', 'ls ~/later 2>/dev/null; ls /projects/missing'), 'build.log\nearly.log\nfound.txt')
}

async function commandsAndEvents(t: Test, rig: Rig) {
  const note = (word: string) => `echo ${word} in $DEVWORKSPACE_COMPONENT_NAME >>/notes/log`
  const volumeMounts = [{ name: 'notes' }]
  await rig.create('events', {
    editor: 'ssh',
    devfile: {
      attributes: {
        'leasehold.dev/workspace-folder': '/work',
        'leasehold.dev/session-env': { PATH: `\${PATH}:/extra`, LITERAL: '$(id) `id`' },
      },
      projects: [gitProject('lib', rig.url('team/lib.git')), { name: 'zipped', zip: { location: rig.url('lib.zip') } }],
      components: [
        bare({
          volumeMounts: [
            ...volumeMounts,
            { name: 'cache', path: '/home/user/.cache/tool' },
            { name: 'cache', path: '/work/node_modules' },
          ],
        }),
        side('web', {
          command: ['httpd', '-f', '-p', 8080, '-h', '/projects/zipped'],
          endpoints: [{ name: 'site', targetPort: 8080, attributes: { discoverable: true } }],
          volumeMounts,
        }),
        {
          ...side('shell', { mountSources: false }),
          attributes: { 'container-overrides': { securityContext: { runAsUser: 999 } } },
        },
        side('init', { command: ['sh', '-c', `test -e /projects/lib/lib.txt && ${note('applied')}`], volumeMounts }),
        { name: 'notes', volume: {} },
        { name: 'cache', volume: {} },
      ],
      commands: [
        { id: 'init', apply: { component: 'init' } },
        { ...exec('first', note('once'), 'web'), attributes: { 'leasehold.dev/once': true } },
        exec('left', `until [ -e /notes/right ]; do sleep 0.1; done; rm /notes/right; ${note('left')}`),
        exec('right', `${note('right')}; touch /notes/right; sleep 1000 &`, 'web'),
        { id: 'both', composite: { commands: ['left', 'right'], parallel: true } },
        { id: 'all', composite: { commands: ['first', 'both'] } },
        exec('who', 'sleep 1; id -u; exit 4', 'shell'),
        exec('bye', note('bye')),
      ],
      events: { preStart: ['init'], postStart: ['all'], preStop: ['bye'] },
    },
  })
  await rig.reaches('events')
  t.equal(await rig.ssh('events', 'wget -qO- http://site:8080/zip.txt'), 'zipped', 'a service keeps its command')
  t.match(await rig.ssh('events', 'ls /work; echo $PATH $LITERAL'), /lib.txt\nnode_modules\n.*:\/extra \$\(id\) `id`$/)
  t.equal(await rig.ssh('events', 'touch ~/.cache/other && stat -c %u /notes ~'), '1000\n1000', 'folders are ours')
  t.equal(
    await rig.ssh('events', 'sh /run/leasehold/commands/who; echo $?'),
    '999\n4',
    'a task reaches another container',
  )
  for (const action of ['stop', 'start']) t.match(await rig.leasehold([action, 'events']), { code: 0 })
  const start = (...once: string[]) => ['applied in init', ...once, 'right in web', 'left in tools']
  t.same((await rig.ssh('events', 'cat /notes/log')).split('\n'), [...start('once in web'), 'bye in tools', ...start()])
  t.same(
    (await rig.pod('events')).status.containerStatuses.map((status: any) => status.restartCount),
    [0, 0, 0, 0],
  )
}

async function troubleHasAName(t: Test, rig: Rig) {
  const image = 'localhost/absent:1'
  await rig.create('trouble', { editor: 'none', devfile: { components: [tools({ image })] } })
  t.match(await rig.reaches('trouble', 'ImagePullFailed'), { phase: 'Failed', conditions: [{ message: image }] })
  const change = (spec: object) =>
    rig.cluster.kubectl('patch', '-n', rig.namespace, 'ws/trouble', '--type=merge', '-p', JSON.stringify({ spec }))
  const hog = side('hog', { command: ['tail', '/dev/zero'], memoryLimit: '32Mi', mountSources: false })
  await change({ devfile: { components: [bare(), hog] } })
  t.match(await rig.reaches('trouble', 'OutOfMemory'), {
    phase: 'Running',
    problems: [{ message: /hog used up 32Mi/ }],
  })

  const env = [{ name: 'NODE_OPTIONS', value: '--require=absent' }]
  await change({ editor: 'code-server', devfile: { components: [bare({ env })] } })
  await rig.leasehold(['restart', 'trouble'])
  t.match(await rig.reaches('trouble', 'EditorFailed'), { phase: 'Running', problems: [{ output: /Node\.js v/ }] })

  await change({ editor: 'none', devfile: { components: [bare({ cpuRequest: 15 })] } })
  await rig.leasehold(['restart', 'trouble', '--no-wait'])
  t.match(await rig.reaches('trouble', 'WaitingForNode'), {
    phase: 'Starting',
    conditions: [{ message: /Insufficient cpu/ }],
  })
}

async function dotfilesAndKeys(t: Test, rig: Rig) {
  repository(join(rig.gitFolder, 'dev/dotfiles.git'), { '.bashrc': 'export MINE=1\n', '.config/tool/rc': 'set\n' })
  const key = join(rig.folder, 'key')
  await run('ssh-keygen', ['-t', 'ed25519', '-N', '', '-f', key])
  await rig.leasehold(['profile', 'set', '--yes', '--dotfiles', rig.url('dev/dotfiles.git'), '--ssh-key', key])
  // A Git host that takes the key only: the toolbox's sshd, behind a port of the same pod.
  const host = `nc -ll -p 2222 -e /leasehold/tools/bin/serve-ssh "${readFileSync(`${key}.pub`, 'utf8').trim()}" &`
  await rig.create('personal', {
    editor: 'ssh',
    devfile: {
      components: [
        tools({ image: STOCK_IMAGE, volumeMounts: [{ name: 'home', path: '/home/user' }] }),
        { name: 'home', volume: {} },
      ],
      commands: [exec('host', `git init -q --bare ~/remote.git; busybox ${host}`)],
      events: { postStart: ['host'] },
    },
  })
  await rig.reaches('personal')
  t.equal(
    await rig.ssh('personal', 'cat ~/.bashrc ~/.config/tool/rc; ls ~/.bashrc.before-dotfiles'),
    'export MINE=1\nset\n/home/user/.bashrc.before-dotfiles',
  )
  t.equal(
    await rig.ssh('personal', 'git clone -q ssh://user@localhost:2222/home/user/remote.git 2>/dev/null; ls -d remote'),
    'remote',
  )
  await rig.leasehold(['profile', 'unset', 'dotfiles'])
}

async function extensions(t: Test, rig: Rig) {
  const manifest = JSON.stringify({ name: 'tool', publisher: 'example', version: '1.0.0', engines: { vscode: '*' } })
  const source = repository(join(rig.folder, 'extension'), { 'extension/package.json': manifest })
  git(source, 'archive', '--format=zip', '-o', 'tool.vsix', 'HEAD')
  git(source, 'add', '.')
  git(source, 'commit', '-m', 'Package it')
  git(source, 'clone', '--bare', '.', join(rig.gitFolder, 'team/tool.git'))
  const attributes = { 'leasehold.dev/extensions': ['example.absent', '/projects/tool/tool.vsix'] }
  await rig.create('extended', { devfile: { attributes, projects: [gitProject('tool', rig.url('team/tool.git'))] } })
  t.match((await rig.reaches('extended', 'ExtensionFailed')).problems, [
    { message: /^could not install example.absent:/ },
  ])
  t.equal(await rig.ssh('extended', '$LEASEHOLD_EDITOR/lib/node $LEASEHOLD_EDITOR --list-extensions'), 'example.tool')
  t.match(
    readFileSync(join(rig.gitFolder, 'requests.log'), 'utf8'),
    '/gallery/',
    "the class's gallery was asked, through its proxy and CA",
  )
}

async function fullDisk(t: Test, rig: Rig) {
  await rig.cluster.run(['mount', '-t', 'tmpfs', '-o', 'size=80m', 'tmpfs', await rig.addVolume('full')])
  await rig.cluster.apply(workspaceOf('full', { editor: 'ssh', devfile: { components: [bare()] } }, rig.namespace))
  await rig.reaches('full')
  const copyEditor = '/leasehold/tools/bin/copy-editor'
  await rig.ssh('full', `mkdir ~/editor && echo old >~/editor/file && ${copyEditor} ~/editor`)
  await rig.ssh('full', 'echo older >/leasehold/tools/version')
  t.match(await rig.ssh('full', 'head -c 99000000 /dev/zero 2>&1 >/projects/filler; true'), /No space left|I\/O error/)
  for (const action of ['stop', 'start']) t.match(await rig.leasehold([action, 'full']), { code: 0 })
  t.match(await rig.leasehold(['restart', 'full']), { code: 0 }, 'even when it must copy afresh')
  const kept = `${copyEditor} /leasehold/tools; cat /leasehold/editor/file /leasehold/tools/version`
  t.equal(await rig.ssh('full', `${kept}; grep -c -m 1 BEGIN $SSL_CERT_FILE`), 'old\nolder\n1', 'the old copies stay')
  t.equal(await rig.ssh('full', 'rm /projects/filler && echo freed'), 'freed')
}

async function slowPostStart(t: Test, rig: Rig) {
  const timeouts = JSON.stringify({ spec: { timeouts: { postStartSeconds: 1 } } })
  await rig.cluster.kubectl('patch', 'wsclass/default', '--type=merge', '-p', timeouts)
  const commands = [exec('slow', 'echo ran >>~/runs; until [ -e ~/go ]; do sleep 0.1; done; echo too late; false')]
  await rig.create('slow', {
    editor: 'ssh',
    devfile: { components: [bare()], commands, events: { postStart: ['slow'] } },
  })
  await rig.reaches('slow')
  const session = rig.ssh('slow', 'touch ~/go; until [ -e ~/end ]; do sleep 0.1; done; cat ~/runs')
  t.match(await rig.reaches('slow', 'PostStartFailed'), { phase: 'Running', problems: [{ output: 'too late' }] })
  await until('the agent', async () => (await rig.leasehold(['logs', 'slow'])).stdout.includes('too late\n==> Failed'))
  await rig.ssh('slow', 'touch ~/end')
  t.equal(await session, 'ran', 'the report cost no open connection, and ran nothing twice')
}

export async function podBehaviour(t: Test, rig: Rig): Promise<void> {
  repository(join(rig.gitFolder, 'team/lib.git'), { 'lib.txt': 'library' })
  const zipped = repository(join(rig.folder, 'zipped'), { 'zip.txt': 'zipped' })
  git(zipped, 'archive', '--prefix=lib-1.0/', '-o', join(rig.gitFolder, 'lib.zip'), 'HEAD')
  const cases = {
    'a failed clone or postStart leaves it usable': failuresLeaveItUsable,
    'commands and events run where and when they should': commandsAndEvents,
    'trouble has a name': troubleHasAName,
    'dotfiles and an SSH key': dotfilesAndKeys,
    extensions: extensions,
    'a full claim still starts': fullDisk,
    'a slow postStart holds nobody up': slowPostStart,
  }
  for (const [name, check] of Object.entries(cases)) {
    await t.test(name, (t) => check(t, rig))
    await rig.cluster.kubectl('delete', '-n', rig.namespace, 'workspaces', '--all')
  }
}
