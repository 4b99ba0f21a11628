import { mkdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import pMap from 'p-map'
import t from 'tap'
import packageJson from '../../package.json' with { type: 'json' }
import { leasehold, needs, ROOT, run } from '../support/programs.ts'

const bin = join(t.testdir(), 'bin')
mkdirSync(bin)
for (const [name, file] of Object.entries(packageJson.bin)) symlinkSync(join(ROOT, file), join(bin, name))
const env = { PATH: bin + delimiter + process.env.PATH }
const words = (text: string) => text.split('\n').flatMap((line) => line.split('\t')[0] || [])
const complete = async (...typed: string[]) => words((await leasehold(['__complete', ...typed])).stdout)

t.test('the help of every command has an example of that command', async (t) => {
  const visit = async (path: string[]) => {
    const { stdout } = await leasehold([...path, '--help'])
    const listed = [...stdout.matchAll(/^(?:.*[Cc]ommands:|[A-Z][\w ]*:)\n((?: .*\n)+)/gm)]
      .filter(([section]) => !/^(Arguments|Examples?|.*[Oo]ptions):/.test(section))
      .flatMap(([, lines]) => [...(lines as string).matchAll(/^ {2}([a-z][\w-]*)/gm)].map(([, name]) => name as string))
      .filter((name) => name !== 'help')
    if (listed.length === 0)
      t.match(stdout, new RegExp(`Examples?:\n(?:.*\n)*?.*leasehold ${path.join(' ')}`), path.join(' '))
    await pMap(listed, (name) => visit([...path, name]), { concurrency: 2 })
  }
  await visit([])
})

t.test('completion offers commands, flags and their choices', async (t) => {
  t.same(await complete('regi'), ['register'])
  t.same(await complete('capacity', 'f'), ['forecast'])
  t.same(await complete('render', '--ho'), ['--hook'])
  t.same(await complete('render', '-o', ''), ['yaml', 'json'])
  t.same(await complete('render', '--output', '=', 'j'), ['json'])
  t.same(await complete('completion', ''), ['bash', 'zsh', 'fish'])
  t.same(await leasehold(['__complete', 'start', '']), { code: 0, stdout: '', stderr: '' }, 'no cluster, no noise')
})

t.test('a short flag takes an equals sign, as in kubectl', async (t) => {
  t.match(await leasehold(['render', join(ROOT, 'manifests/examples/tenant.yaml'), '-o=json']), {
    code: 0,
    stdout: /^{/,
  })
})

t.test('bash completes through its script', needs('bash'), async (t) => {
  const script =
    'source <(leasehold completion bash); COMP_WORDS=(leasehold import c); COMP_CWORD=2; _leasehold; echo $COMPREPLY'
  t.match(await run('bash', ['-c', script], { env }), { stdout: 'capsule\n' })
})

t.test('it works as a kubectl plugin', needs('kubectl'), async (t) => {
  t.match(await run('kubectl', ['leasehold', 'render', '--help'], { env }), {
    stdout: /^Usage: kubectl leasehold render/,
  })
  t.match(await run('kubectl', ['__complete', 'leasehold', 'regi'], { env }), { stdout: /^register\t/ })
})
