import { type Attributes, SpanStatusCode, trace } from '@opentelemetry/api';

const tracer = trace.getTracer('loopwatch');

/** One span for one batch. It costs nothing unless an exporter is set up. */
export async function inSpan(
  name: string,
  attributes: Attributes,
  work: () => void | Promise<void>,
): Promise<void> {
  const span = tracer.startSpan(name, { attributes: { 'messaging.system': 'kafka', ...attributes } });
  try {
    await work();
  } catch (error) {
    span.setStatus({ code: SpanStatusCode.ERROR, message: (error as Error).message });
    throw error;
  } finally {
    span.end();
  }
}

export function batchAttributes(batch: { topic: string; partition: number }, records: number): Attributes {
  return {
    'messaging.destination.name': batch.topic,
    'messaging.destination.partition.id': String(batch.partition),
    'messaging.batch.message_count': records,
  };
}
