import { SpanKind, SpanStatusCode } from '@opentelemetry/api'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import { BatchSpanProcessor, TraceIdRatioBasedSampler, TracerProvider } from '@opentelemetry/sdk-trace'
import type { Trace } from './hook-routes.ts'

/** Exports one span for each hook call, over OTLP. The standard OTEL_EXPORTER_OTLP_* variables say where. */
export function startTracing(share: number): { trace: Trace; stop(): Promise<void> } {
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'leasehold' }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    sampler: new TraceIdRatioBasedSampler(share),
    spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter() })],
  })
  const tracer = provider.getTracer('leasehold')
  const trace: Trace = (name, { kind, metadata }) => {
    // Like the logs, a span holds nothing of a spec.
    const attributes = {
      'leasehold.kind': kind,
      'leasehold.name': metadata.name,
      'k8s.namespace.name': metadata.namespace,
    }
    const span = tracer.startSpan(name, { kind: SpanKind.SERVER, attributes })
    return (outcome) => {
      if (outcome === 'error') span.setStatus({ code: SpanStatusCode.ERROR })
      span.setAttribute('leasehold.outcome', outcome).end()
    }
  }
  // A collector that is down must not turn a clean exit into a crash.
  return { trace, stop: () => provider.shutdown().catch(() => {}) }
}
