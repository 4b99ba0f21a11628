import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import t from 'tap'
import { parse } from 'yaml'
import { DAY, MINUTE, WallClock } from '../../hooks/headroom/index.ts'
import { parseCsv } from '../../src/capacity/csv.ts'
import { scheduleOf, weekOf } from '../../src/capacity/forecast.ts'
import { observationsOf } from '../../src/capacity/load.ts'
import { leasehold } from '../support/programs.ts'

const clock = new WallClock('Europe/Berlin')
const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri']

/** Two more workspaces a minute from 08:00 to 09:00 on weekdays, and a course of 60 on Wednesdays from 14:00. */
function runningAt(time: number): number {
  const local = new Date(clock.readingAt(time))
  const [day, minute] = [local.getUTCDay(), local.getUTCHours() * 60 + local.getUTCMinutes()]
  const ramp = (from: number, length: number) => Math.min(length, Math.max(0, minute - from))
  if (day % 6 === 0 || minute >= 18 * 60) return 0
  return 2 * ramp(480, 60) + (day === 3 ? 6 * ramp(840, 10) : 0)
}

/** The clocks change in the middle. */
const history = Array.from({ length: (14 * DAY) / (5 * MINUTE) + 1 }, (_, index) => {
  const time = Date.parse('2027-03-22T00:00Z') + index * 5 * MINUTE
  return { time, running: runningAt(time) }
})
const csv = ['time,running', ...history.map(({ time, running }) => `${new Date(time).toISOString()},${running}`)]
const EXPECTED = [
  { days: WEEKDAYS, start: '08:00', end: '09:00', replicas: 10 },
  { days: ['Wed'], start: '14:00', end: '14:30', replicas: 30 },
]
const windowsOf = (samples: typeof history, minutes = 5) =>
  scheduleOf(weekOf(observationsOf(samples, minutes), clock, 0.95)).windows

t.test('the pattern', async (t) => {
  t.same(windowsOf(history), EXPECTED, 'daily and weekly, by the wall clock')
  t.same(
    Math.max(
      ...windowsOf(history, 20)
        .filter(({ days }) => days.includes('Mon'))
        .map(({ replicas }) => replicas),
    ),
    40,
    'slower nodes need more',
  )
  const outage = ({ time }: { time: number }) =>
    time > Date.parse('2027-03-23T02:00Z') && time < Date.parse('2027-03-23T11:00Z')
  t.same(windowsOf(history.filter((sample) => !outage(sample))), EXPECTED, 'the end of an outage is no rush')
})

const read = (text: string, options = {}) =>
  parseCsv(text, 'load.csv', { clock, ...options }).map(
    ({ time, running }) => `${new Date(time).toISOString().slice(5, 16)} ${running}`,
  )

t.test('CSV as people save it', async (t) => {
  const forms = [
    '2027-01-13T12:00:00Z,950\n2027-01-13T12:05:00Z,1200',
    'Load report\n\nTime;Running\n13.01.2027 13:05;1.200\n13.01.2027 13:00;950\n;\nTotal;2.150\n',
    '"Time","count(pods)"\n"1/13/2027 1:00 PM","950"\n"1/13/2027 1:05:00 PM","1,200"',
    'running\ttime\n950,0\t1799841600\n1200,0\t1799841900000',
    'time,running\n13 Jan 2027 13:00,9.5e2\n"January 13, 2027 13:05",1.2E+03',
    'time,running\n2027-01-13 17:30+05:30,950\n2027-01-13 17:32+05:30,N/A\n2027-01-13 17:35+05:30,1200',
  ]
  for (const form of forms) t.same(read(form), ['01-13T12:00 950', '01-13T12:05 1200'], form.slice(0, 24))
  t.same(read('2027-10-31 02:30,1\n2027-10-31 02:30,2'), ['10-31T00:30 1', '10-31T01:30 2'], 'the repeated hour')
  t.same(read('t,a,b\n01/02/2027 09:00,1,2', { column: 'B', dateOrder: 'dmy' }), ['02-01T08:00 2'])
})

t.test('CSV that cannot be read for certain is refused', async (t) => {
  const cases: [string, RegExp][] = [
    ['t,n\n01/02/2027 09:00,1', /load.csv:2:1: "01\/02\/2027 09:00" .* --date-order/],
    ['t,n\n2027-01-04 09:00,1.234', /:2:2: "1.234" may be thousands or a fraction/],
    ['t,a,b\n2027-01-04 09:00,1,2', /--column a or b/],
    ['t,n\n2027-01-04 09:00,1\n2027-01-04 09:00,2', /:3:1: a second count/],
    ['t,n\n2027-01-04 09:00,1\n2027-01-04 09:05,-2', /"-2" is not a number of workspaces/],
    ['t,n\n2027-01-04 09:00,1\n2027-01-04 09:05,1,200', /:3:1: has more than 2 cells/],
    ['t,n\n2027-02-30 09:00,1', /is not a date/],
    ['t,n\n2027-03-28 02:30,1', /the clocks skipped this time/],
    ['', /has no row with a time/],
  ]
  for (const [text, message] of cases) t.throws(() => read(text), { message })
})

const forecast = (lines: string[], ...more: string[]) =>
  leasehold(['capacity', 'forecast', '--csv', '-', '--time-zone', 'Europe/Berlin', ...more], {
    input: lines.join('\r\n'),
  })

t.test('the command draws the week, and prints a Headroom that renders', async (t) => {
  const { stdout, stderr } = await forecast(csv, '--size', 'medium')
  t.same(parse(stdout).spec, {
    class: 'default',
    size: 'medium',
    timeZone: 'Europe/Berlin',
    leadMinutes: 5,
    replicas: 0,
    windows: EXPECTED,
  })
  t.match(stderr, /^Wed {17}▃▃ {10}█ +30$/m)
  t.match(await leasehold(['render', '-'], { input: stdout }), { code: 0, stdout: /kind: ReplicationController/ })
  t.match(await forecast(csv.slice(0, 900)), { code: 1, stdout: '', stderr: /it takes a whole week/ })
  t.match(await forecast(csv, '--time-zone', 'Berlin'), { code: 1, stderr: /not an IANA time zone/ })
  t.match(await leasehold(['capacity', 'forecast']), { code: 1, stderr: /--prometheus URL or --csv FILE/ })
})

t.test('a token is sent, and never printed', async (t) => {
  const seen: unknown[] = []
  const server = createServer((request, response) => {
    seen.push(request.headers.authorization)
    response.writeHead(403).end()
  }).listen(0, '127.0.0.1')
  t.teardown(() => server.close())
  await once(server, 'listening')
  const dir = t.testdir({ token: 'opensesame\n', broken: 'open\nsesame' })
  const url = `http://127.0.0.1:${(server.address() as any).port}`
  const ask = (file: string) =>
    leasehold(['capacity', 'forecast', '--prometheus', url, '--authorization-file', join(dir, file)])
  t.match(await ask('token'), { code: 1, stderr: `${url}/api/v1/query_range answered 403: Forbidden` })
  t.match(await ask('broken'), { code: 1, stderr: /^\S+: expected one line, such as "Bearer TOKEN"\n$/ })
  t.same(seen, ['Bearer opensesame'])
})
