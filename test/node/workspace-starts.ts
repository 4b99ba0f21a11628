import type { Test } from 'tap'
import { busybox, standIn } from '../support/local-cluster-images.ts'
import { findProgram, needs } from '../support/programs.ts'
import { BARE_IMAGE, STOCK_IMAGE } from '../support/workspace-images.ts'
import type { Rig } from '../support/workspace-rig.ts'
import { exec, tools } from '../support/workspaces.ts'

async function stopAndStart(t: Test, rig: Rig, name: string, ...flags: string[]) {
  t.match(await rig.leasehold(['stop', name]), { code: 0 })
  t.match(await rig.leasehold(['start', name, ...flags]), { code: 0 })
}

async function toolsComeBack(t: Test, rig: Rig) {
  const { cluster } = rig
  const image = await standIn(cluster, 'prefix', {
    from: await busybox(cluster),
    lines: ['RUN chmod 777 /usr/local/bin'],
  })
  await cluster.load(image)
  const once = (id: string, line: string) => ({ ...exec(id, line), attributes: { 'leasehold.dev/once': true } })
  const reach = `git ls-remote ${rig.url('team/lib.git')} HEAD >/dev/null`
  await rig.create('again', {
    editor: 'ssh',
    devfile: {
      components: [tools({ image }), { name: 'sdk', container: { image: STOCK_IMAGE } }],
      commands: [
        exec('early', `${reach} && echo early >>~/log`),
        once('seed', 'echo seed >>~/log; touch /tmp/scratch'),
        once('global', 'echo installed >/usr/local/bin/tool'),
        exec('build', `${reach} && echo "$(sdk) $(whoami)" >>~/log`, 'sdk'),
      ],
      events: { preStart: ['early'], postStart: ['seed', 'global', 'build'] },
    },
  })
  await rig.reaches('again')
  await stopAndStart(t, rig, 'again')
  t.same((await rig.ssh('again', 'cat ~/log /usr/local/bin/tool')).split('\n'), [
    'early',
    'seed',
    'sdk 1.0 user',
    'early',
    'sdk 1.0 user',
    'installed',
  ])
  for (const file of ['$DEVWORKSPACE_FLATTENED_DEVFILE', '/devworkspace-metadata/original.devworkspace.yaml']) {
    const text = await cluster.kubectl(
      'exec',
      '-n',
      rig.namespace,
      'again',
      '-c',
      'sdk',
      '--',
      'sh',
      '-c',
      `cat ${file}`,
    )
    t.has(JSON.parse(text), { components: [{ name: 'tools' }, { name: 'sdk' }], events: { preStart: ['early'] } })
  }
}

async function databaseAndSize(t: Test, rig: Rig) {
  const { cluster } = rig
  const image = await standIn(cluster, 'redis', {
    from: await busybox(cluster),
    programs: { '/usr/local/bin/redis-server': findProgram('redis-server') as string },
    lines: ['ENTRYPOINT ["redis-server", "--dir", "/data", "--appendonly", "yes", "--bind", "127.0.0.1"]'],
  })
  await cluster.load(image)
  const size = (name: string, memory: string) => ({
    name,
    resources: { requests: { cpu: '50m', memory }, limits: { memory } },
  })
  const sizes = [size('small', '256Mi'), size('roomy', '384Mi')]
  await cluster.kubectl('patch', 'wsclass/default', '--type=merge', '-p', JSON.stringify({ spec: { sizes } }))
  const database = { name: 'db', container: { image, volumeMounts: [{ name: 'data' }] } }
  await rig.create('stored', {
    editor: 'ssh',
    devfile: { components: [database, tools({ image: BARE_IMAGE }), { name: 'data', volume: {} }] },
  })
  await rig.reaches('stored')
  const ask = (line: string) =>
    cluster.until('Redis', async () => {
      const answer = await rig.ssh('stored', `(echo ${line}; echo QUIT; sleep 1) | nc 127.0.0.1 6379`)
      return !answer.includes('LOADING') && answer
    })
  t.match(await ask('SET word kept'), /^\+OK/)
  await rig.ssh('stored', 'echo mine >/projects/file')
  await stopAndStart(t, rig, 'stored', '--size', 'roomy')
  const { containers } = (await rig.pod('stored')).spec
  t.equal(containers.find(({ name }: any) => name === 'tools').resources.limits.memory, '384Mi')
  t.equal(await rig.ssh('stored', 'cat /projects/file'), 'mine')
  t.match(await ask('GET word'), /^\$4\s+kept/)
}

export async function acrossStarts(t: Test, rig: Rig): Promise<void> {
  await t.test('commands have their tools, profile and CA at every start', (t) => toolsComeBack(t, rig))
  await t.test("a new size keeps files and a database's data", needs('redis-server'), (t) => databaseAndSize(t, rig))
}
