import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client'

export class Metrics {
  readonly registry = new Registry()

  readonly duration = new Histogram({
    name: 'leasehold_hook_duration_seconds',
    help: 'Time that a hook took to answer, from the parsed request to the serialized response.',
    labelNames: ['hook', 'phase'],
    buckets: [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 5],
    registers: [this.registry],
  })

  readonly calls = new Counter({
    name: 'leasehold_hook_calls_total',
    help: 'Calls that reached a hook, by outcome.',
    labelNames: ['hook', 'phase', 'outcome'],
    registers: [this.registry],
  })

  readonly timeToReady = new Histogram({
    name: 'leasehold_time_to_ready_seconds',
    help: 'Time from Reconciling to Ready, up to a second too long. For workspaces, the time that a start took.',
    labelNames: ['hook'],
    buckets: [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800],
    registers: [this.registry],
  })

  readonly refusals = new Counter({
    name: 'leasehold_http_refusals_total',
    help: 'Answers other than 200, by route and status code.',
    labelNames: ['route', 'code'],
    registers: [this.registry],
  })

  readonly reloadFailing = new Gauge({
    name: 'leasehold_reload_failing',
    help: '1 while changed files cannot be used and their last good content is served.',
    labelNames: ['files'],
    registers: [this.registry],
  })

  readonly certificateExpiry = new Gauge({
    name: 'leasehold_certificate_expiry_timestamp_seconds',
    help: 'When the certificate being served expires.',
    registers: [this.registry],
  })

  /** Heap, garbage collection, event loop and the like. Their observers last as long as the process. */
  watchProcess(): void {
    collectDefaultMetrics({ register: this.registry })
  }
}
