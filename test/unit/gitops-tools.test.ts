import { join } from 'node:path'
import { type Hook, ready, reconciling, resting, type State, stalled } from 'leasehold/sdk'
import t from 'tap'
import { hooks } from '../../hooks/index.ts'
import { parseDocuments, readDocuments } from '../../src/files/index.ts'
import { conditionsFor } from '../../src/sdk/conditions.ts'
import { NOW } from '../support/hook-server.ts'
import { needs, run } from '../support/programs.ts'
import { EXAMPLE, ours, repository } from '../support/repositories.ts'

const objectsIn = async (file: string): Promise<any[]> =>
  (await readDocuments(join(EXAMPLE, file))).map(({ value }) => value)

t.test("Argo CD's own Lua runs the health checks", { ...needs('argocd'), timeout: 300_000 }, async (t) => {
  const healthOf = async ({ parent }: Hook, state?: State, observedGeneration = 2) => {
    const status = state
      ? { observedGeneration, conditions: conditionsFor(state, {}, 2, NOW) }
      : { observedGeneration: -1 }
    const object = { ...ours(parent.kind, 'a'), metadata: { name: 'a', generation: 2 }, status }
    const HOME = repository(t, { 'object.yaml': object })
    const settings = ['--argocd-cm-path', join(EXAMPLE, 'argocd/settings/health.yaml')]
    const args = ['admin', 'settings', 'resource-overrides', 'health', join(HOME, 'object.yaml'), ...settings]
    const { stdout, stderr } = await run('argocd', args, { env: { HOME } })
    return stdout || stderr
  }
  for (const hook of hooks) t.match(await healthOf(hook, ready()), /STATUS: Healthy\nMESSAGE: Ready\n/, hook.name)
  const hook = hooks[0] as Hook
  t.match(await healthOf(hook), /STATUS: Progressing/)
  t.match(await healthOf(hook, ready(), 1), /STATUS: Progressing/)
  t.match(await healthOf(hook, reconciling('Starting', 'soon')), /STATUS: Progressing\nMESSAGE: Starting: soon/)
  t.match(await healthOf(hook, stalled('TierNotFound', 'gone')), /STATUS: Degraded\nMESSAGE: TierNotFound: gone/)
  t.match(await healthOf(hook, resting('Stopped', '')), /STATUS: Healthy\nMESSAGE: Stopped/)
})

t.test('Argo CD knows every field of the Applications', { ...needs('argocd'), timeout: 300_000 }, async (t) => {
  for (const application of await objectsIn('argocd/applications.yaml')) {
    const HOME = repository(t, { 'a.yaml': application })
    const args = ['admin', 'app', 'generate-spec', '--file', join(HOME, 'a.yaml'), '--output', 'json']
    t.hasStrict(JSON.parse((await run('argocd', args, { env: { HOME } })).stdout).spec, application.spec)
  }
})

t.test('Flux builds each folder', { ...needs('flux'), timeout: 300_000 }, async (t) => {
  const file = join(EXAMPLE, 'flux/kustomizations.yaml')
  for (const { metadata, spec } of await objectsIn('flux/kustomizations.yaml')) {
    // It writes a kustomization into the folder for as long as it builds, and other tests read the example meanwhile.
    const HOME = repository(t, {})
    await run('cp', ['-r', join(EXAMPLE, '../..'), join(HOME, 'manifests')])
    const path = join(HOME, 'manifests/examples/repository', spec.path)
    const args = ['build', 'kustomization', metadata.name, '--path', path, '--kustomization-file', file, '--dry-run']
    t.match(await run('flux', args, { env: { HOME } }), { code: 0, stdout: /leasehold\.dev\/v1alpha1/ }, metadata.name)
  }
})

t.test('no CRD can be pruned', needs('kubectl'), async (t) => {
  const built = parseDocuments((await run('kubectl', ['kustomize', join(EXAMPLE, 'install')])).stdout, 'built')
  const crds = built.map(({ value }: any) => value).filter(({ kind }) => kind === 'CustomResourceDefinition')
  t.ok(crds.length > 3)
  const guard = { 'argocd.argoproj.io/sync-options': /Prune=false/, 'kustomize.toolkit.fluxcd.io/prune': 'disabled' }
  for (const { metadata } of crds) t.match(metadata.annotations, guard, metadata.name)
})
