import { version } from '../../../../package.json';

/** Exports spans over OTLP/HTTP when the standard variables name a collector. Resolves to a function that flushes. */
export async function startTracing(env = process.env): Promise<() => Promise<void>> {
  const exporters = env.OTEL_TRACES_EXPORTER?.split(',').map((name) => name.trim());
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const wanted = exporters?.[0] ? exporters.includes('otlp') : Boolean(endpoint);
  if (!wanted || env.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return () => Promise.resolve();

  const { BatchSpanProcessor, NodeTracerProvider } = await import('@opentelemetry/sdk-trace-node');
  const { OTLPTraceExporter } = await import('@opentelemetry/exporter-trace-otlp-proto');
  const { detectResources, envDetector, resourceFromAttributes } = await import('@opentelemetry/resources');
  const service = resourceFromAttributes({ 'service.name': 'loopwatch', 'service.version': version });
  const provider = new NodeTracerProvider({
    resource: service.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  provider.register();
  return () => provider.shutdown();
}
