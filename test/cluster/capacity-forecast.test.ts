import t from 'tap'
import { parse } from 'yaml'
import { demandAt, Headroom } from '../../hooks/headroom/index.ts'
import { autoscale, DAY, MINUTE, officeSessions, type Session, TIME_ZONE } from '../support/office-load.ts'
import { leasehold, needs } from '../support/programs.ts'
import { type Series, startPrometheus } from '../support/prometheus.ts'

// Four weeks are given and the next four are judged. The clocks change in the first of those.
const FIRST = Date.parse('2025-02-24T00:00:00Z')
const [CUT, LAST] = [FIRST + 28 * DAY, FIRST + 56 * DAY]
const [HOUR, SCRAPE] = [60 * MINUTE, 4 * MINUTE]
const USERS = 600

/** An hour of what kube-state-metrics would have shown. */
function scraped(sessions: Session[], hour: number): Series[] {
  const times = Array.from({ length: HOUR / SCRAPE }, (_, index) => hour + index * SCRAPE)
  const always = (labels: Record<string, string>): Series => ({ labels, samples: times.map((time) => [time, 1]) })
  const pods = sessions.map(({ user, start, end }): Series => {
    const labels = { __name__: 'kube_pod_info', created_by_kind: 'Workspace', namespace: `u${user}`, pod: 'api' }
    const seen = times.filter((time) => time >= start && time < end + SCRAPE)
    return { labels: { ...labels, uid: String(start) }, samples: seen.map((time) => [time, time < end ? 1 : null]) }
  })
  return [
    always({ __name__: 'kube_node_info', node: 'system' }),
    always({ __name__: 'kube_pod_info', created_by_kind: 'ReplicaSet', namespace: 'kube-system', pod: 'dns' }),
    ...pods.filter(({ samples }) => samples.length > 0),
  ]
}

function following(headroom: any): (time: number) => number {
  const { spec } = Headroom.read(headroom)
  let demand: ReturnType<typeof demandAt> | undefined
  return (time) => {
    if (!demand || (demand.next && time >= demand.next.at.getTime())) demand = demandAt(spec, new Date(time))
    return demand.replicas
  }
}

function judge(t: any, sessions: Session[], stdout: string): void {
  const later = sessions.filter(({ end }) => end > CUT)
  const scheduled = autoscale(later, CUT, LAST, following(parse(stdout)))
  // The first constant that costs no less, so that rounding favours it.
  let [replicas, constant] = [0, autoscale(later, CUT, LAST, () => 0)]
  t.comment('no buffer', JSON.stringify(constant))
  while (constant.nodeHours < scheduled.nodeHours) {
    replicas++
    constant = autoscale(later, CUT, LAST, () => replicas)
  }
  t.comment(`a constant ${replicas}`, JSON.stringify(constant))
  t.comment('the forecast', JSON.stringify(scheduled))
  t.ok(constant.waited > 0 && scheduled.waited <= constant.waited / 2)
}

t.test('a forecast from Prometheus, on simulated load', { ...needs('prometheus'), timeout: 900_000 }, async (t) => {
  const prometheus = await startPrometheus(t)
  const sessions = officeSessions(1, USERS, FIRST, 56)
  for (let hour = FIRST; hour < CUT; hour += HOUR) {
    const open = sessions.filter(({ start, end }) => start < hour + HOUR && end + SCRAPE > hour)
    await prometheus.write(scraped(open, hour))
  }
  const forecast = (...more: string[]) =>
    leasehold([
      'capacity',
      'forecast',
      '--prometheus',
      prometheus.url,
      '--time-zone',
      TIME_ZONE,
      '--until',
      new Date(CUT).toISOString(),
      ...more,
    ])

  await t.test('on later weeks, at most half as many starts wait as with a constant buffer of that cost', async (t) => {
    const { code, stdout, stderr } = await forecast()
    t.equal(code, 0, stderr.split('\n')[0])
    t.notMatch(stderr, /warning/, 'an hour with no workspace is 0, not a gap')
    judge(t, sessions, stdout)
  })

  await t.test('a bad query or address is named', async (t) => {
    t.match(await forecast('--query', 'count('), { code: 1, stdout: '', stderr: /answered 400: .*parse error/ })
    t.match(await forecast('--query', 'kube_pod_info'), { code: 1, stderr: /gives \d+ series/ })
    t.match(await forecast('--query', 'no_such_metric'), { code: 1, stderr: /found no running workspace/ })
    t.match(await forecast('--prometheus', `${prometheus.url}/wrong`), { code: 1, stderr: /answered 404/ })
  })
})

for (const [seed, users] of [
  [2, 40],
  [3, 150],
  [4, 600],
  [5, 3000],
]) {
  t.test(`another office, of ${users}, from CSV`, { timeout: 900_000 }, async (t) => {
    const sessions = officeSessions(seed, users, FIRST, 56)
    const step = 5 * MINUTE
    const running = Array((CUT - FIRST) / step + 1).fill(0)
    for (const { start, end } of sessions) {
      const last = Math.min(running.length, (end - FIRST) / step)
      for (let index = Math.max(0, Math.ceil((start - FIRST) / step)); index < last; index++) running[index]++
    }
    const input = running.map((count, index) => `${FIRST + index * step},${count}`).join('\n')
    const { stdout } = await leasehold(['capacity', 'forecast', '--csv', '-', '--time-zone', TIME_ZONE], { input })
    judge(t, sessions, stdout)
  })
}
