import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parse } from 'yaml'
import { needs, ROOT, run } from '../support/programs.ts'

const { spec } = parse(readFileSync(join(ROOT, 'manifests/components/monitoring/alerts.yaml'), 'utf8'))
const rules = spec.groups[0].rules

type Series = Record<string, string>
const UP = { 'up{job="leasehold", container="hooks", app_kubernetes_io_instance="stable"}': '1x120' }
const condition = (kind: string, type: string) =>
  `leasehold_condition{customresource_kind="${kind}", name="a", type="${type}", reason="R"}`
const generations = (wanted: string, seen: string) => ({
  'leasehold_generation{customresource_kind="Tenant", name="a"}': wanted,
  'leasehold_observed_generation{customresource_kind="Tenant", name="a"}': seen,
})
const starts = (quick: string, all: string) => ({
  'leasehold_time_to_ready_seconds_bucket{hook="workspace", le="120"}': quick,
  'leasehold_time_to_ready_seconds_bucket{hook="workspace", le="300"}': all,
  'leasehold_time_to_ready_seconds_bucket{hook="workspace", le="+Inf"}': all,
  'leasehold_time_to_ready_seconds_count{hook="workspace"}': all,
})
const ERRORS = 'leasehold_hook_calls_total{hook="tenant", outcome="error"}'

/** Two hours of samples, one a minute: for each alert, what sets it off, and what comes near and must not. */
const CASES: Record<string, { fires: Series[]; quiet: Series[] }> = {
  LeaseholdDown: {
    fires: [
      {
        'up{job="leasehold", container="hooks", app_kubernetes_io_instance="stable"}': '0x120',
        'up{job="leasehold", container="hooks", app_kubernetes_io_instance="canary"}': '1x120',
      },
    ],
    quiet: [{ 'up{job="leasehold", container="hooks", app_kubernetes_io_instance="stable", pod="b"}': '0x120' }],
  },
  LeaseholdNotSyncing: {
    fires: [generations('2x120', '1x120'), generations('1x120', '-1x120')],
    quiet: [generations('2x120', '2x120'), generations('2+1x120', '1+1x120')],
  },
  LeaseholdHookErrors: { fires: [{ [ERRORS]: '0+1x120' }, { [ERRORS]: '_x115 1x5' }], quiet: [{ [ERRORS]: '3x120' }] },
  LeaseholdShedding: {
    fires: [{ 'leasehold_http_refusals_total{code="429"}': '0+60x120' }],
    quiet: [{ 'leasehold_http_refusals_total{code="400"}': '0+60x120' }],
  },
  LeaseholdCertificateExpiring: {
    fires: [{ leasehold_certificate_expiry_timestamp_seconds: '1000000x120' }, { leasehold_reload_failing: '1x120' }],
    quiet: [{ leasehold_certificate_expiry_timestamp_seconds: '2000000x120', leasehold_reload_failing: '0x120' }],
  },
  LeaseholdParentsStalled: {
    fires: [{ [condition('Tenant', 'Stalled')]: '1x120' }],
    quiet: [{ [condition('Workspace', 'Stalled')]: '1x120' }, { [condition('Tenant', 'Stalled')]: '_x110 1x10' }],
  },
  LeaseholdParentWaiting: {
    fires: [{ [condition('Tenant', 'Reconciling')]: '1x120' }],
    quiet: [{ [condition('Tenant', 'Reconciling')]: '_x90 1x30' }],
  },
  LeaseholdWorkspacesStartSlowly: {
    fires: [starts('0+1x120', '0+2x120')],
    quiet: [starts('0+2x120', '0+2x120'), starts('0x120', '0+0.1x120')],
  },
}

function promtoolTest(alert: string | undefined, series: Series) {
  return {
    name: `${alert ?? 'quiet'} on ${JSON.stringify(series)}`,
    interval: '1m',
    input_series: Object.entries({ ...UP, ...series }).map(([series, values]) => ({ series, values })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '120m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }
}

t.test('each alert fires on its fault, alone, and not on a near miss', needs('promtool'), async (t) => {
  t.same(
    rules.map(({ alert }) => alert),
    Object.keys(CASES),
  )
  const cwd = t.testdir()
  const tests = Object.entries(CASES).flatMap(([alert, { fires, quiet }]) => [
    ...fires.map((series) => promtoolTest(alert, series)),
    ...quiet.map((series) => promtoolTest(undefined, series)),
  ])
  writeFileSync(join(cwd, 'rules.yaml'), JSON.stringify(spec))
  writeFileSync(join(cwd, 'tests.yaml'), JSON.stringify({ rule_files: ['rules.yaml'], tests }))
  const { code, stdout, stderr } = await run('promtool', ['test', 'rules', 'tests.yaml'], { cwd })
  t.equal(code, 0, stdout + stderr)
})
