import { chmodSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import t from 'tap'
import { DEFAULT_IDLE } from '../../hooks/workspace/layout.ts'
import { showsSomeone, stopToAnnounce } from '../../src/agent/activity.ts'
import { gpuIsBusy } from '../../src/agent/gpu.ts'

const MINUTE = 60_000

t.test('an idle stop is announced for its last ten minutes, or its last third', async (t) => {
  const at = (minutes: number, seconds = 1800, stopAt = Number.NaN) =>
    stopToAnnounce({ ...DEFAULT_IDLE, seconds }, stopAt, 0, minutes * MINUTE)
  t.same([at(19), at(20)], [undefined, 30 * MINUTE])
  t.same([at(109, 7200), at(110, 7200)], [undefined, 120 * MINUTE])
  t.same([at(1.9, 180), at(2, 180)], [undefined, 3 * MINUTE])
  t.same([at(20, 0), at(20, 1800, 25 * MINUTE), at(20, 1800, 31 * MINUTE)], [undefined, undefined, 30 * MINUTE])
})

t.test("a start's own work shows nobody; input does, and so does work after a rest", async (t) => {
  const before = { time: 0, kind: 'setup' }
  const shows = (kind: string, time: number) => showsSomeone(DEFAULT_IDLE, before, { kind, time })
  t.notOk(showsSomeone(DEFAULT_IDLE, before, before))
  for (const kind of ['computing', 'a transfer', 'the GPU']) {
    t.same([shows(kind, 10_000), shows(kind, MINUTE)], [false, true], kind)
  }
  for (const kind of ['input', 'keep-awake', 'a failed measurement']) t.ok(shows(kind, 1), kind)
})

/** A pod with one process, which has this file open. `load` is what its driver says. */
function podWith(t: any, open: string, load: string, container = 'tools') {
  const dir = t.testdir({
    proc: {
      7: { root: { dev: { nvidia0: '' } }, environ: `A=b\0DEVWORKSPACE_COMPONENT_NAME=${container}\0` },
      8: {},
    },
    sys: { class: { drm: { renderD128: { device: { gpu_busy_percent: load } } } } },
    run: { queues: { tools: '' }, jobs: {} },
    load,
  })
  mkdirSync(`${dir}/proc/7/fd`)
  symlinkSync(open, `${dir}/proc/7/fd/3`)
  const inContainer = `${dir}/in-container`
  writeFileSync(inContainer, `#!/bin/sh\ncd "${dir}" && mkdir run/jobs/$3 && : >run/jobs/$3/code && cat load\n`)
  chmodSync(inContainer, 0o700)
  return { proc: `${dir}/proc`, sys: `${dir}/sys`, run: `${dir}/run`, inContainer }
}

const cases = [
  ['/dev/nvidia0', '0\n87\n', true],
  ['/dev/nvidia0', '0\n0\n', false],
  ['/dev/dri/renderD128', '40\n', true],
  ['/dev/dri/renderD128', '0\n', false],
  ['/dev/null', '99\n', false],
  ['/dev/nvidia0', '[N/A]\n', /gives its load as "\[N\/A\]"/],
  ['/dev/nvidia0', '', /gives its load as ""/],
  ['/dev/dri/renderD129', '0\n', /gpu_busy_percent/],
  ['/dev/accel0', '0\n', /does not tell its load/],
] as const

for (const [open, load, expected] of cases) {
  t.test(`${open}, with a load of ${JSON.stringify(load)}`, async (t) => {
    const pod = podWith(t, open, load)
    if (expected instanceof RegExp) t.throws(() => gpuIsBusy(pod), expected, 'is not taken for rest')
    else t.equal(gpuIsBusy(pod), expected)
    t.notOk(readdirSync(`${pod.run}/jobs`).includes('gpu-use-tools'), 'the next question is asked afresh')
  })
}

t.test('a GPU in a container that cannot be asked is not taken for rest', async (t) => {
  t.throws(() => gpuIsBusy(podWith(t, '/dev/nvidia0', '0\n', 'model')), /runs no commands/)
})
