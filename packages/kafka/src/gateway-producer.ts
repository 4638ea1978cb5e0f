import { setTimeout as sleep } from 'node:timers/promises';
import { Producer } from './client/producer';
import { STREAM_HEADER } from './client/record-batches';
import { asBuffer } from './formats/format';
import { Lifecycle } from './lifecycle';
import type { GatewayProducerStats, Role, RoleOptions } from './role';
import { auditSettings } from './settings';
import { ensureTopics, partitionCount } from './topics';
import { inSpan } from './tracing';

/** The API server retries a failed batch, and meanwhile its own buffer fills, so it should hear soon. */
const SEND_MILLISECONDS = 10_000;
const CHECK_MILLISECONDS = 5000;

export interface GatewayProducer extends Role<GatewayProducerStats> {
  /** One record per value, with a `cluster` header. Resolves once Kafka has them, and rejects within 10 s if not. */
  send(
    values: readonly Uint8Array[],
    clusterOf: (index: number) => string,
    streams?: readonly (string | undefined)[],
  ): Promise<void>;
}

export function startGatewayProducer(options: RoleOptions): GatewayProducer {
  const lifecycle = new Lifecycle('gateway', { ...options, kafka: auditSettings(options.kafka) });
  const { client } = lifecycle;
  const producer = new Producer(client);
  const topic = options.kafka.topics[0]!;
  const sending = new Set<Promise<void>>();
  let records = 0;
  let turn = 0;

  lifecycle.start(async () => {
    while (!lifecycle.isStopping) {
      await ensureTopics(client, [{ name: topic, partitions: options.kafka.partitions, config: {} }]);
      await client.pause(CHECK_MILLISECONDS);
    }
    await Promise.allSettled(sending);
  });

  async function send(
    values: readonly Uint8Array[],
    clusterOf: (index: number) => string,
    streams: readonly (string | undefined)[] = [],
  ): Promise<void> {
    const partition = turn++ % Math.max(partitionCount(client, topic), 1);
    const outgoing = values.map((value, index) => ({
      topic,
      partition,
      key: null,
      value: asBuffer(value),
      headers: { cluster: clusterOf(index), ...(streams[index] && { [STREAM_HEADER]: streams[index] }) },
    }));
    const deadline = Date.now() + SEND_MILLISECONDS;
    const sent = producer.send(outgoing, () => Date.now() < deadline);
    const settled = new AbortController();
    const late = sleep(SEND_MILLISECONDS, undefined, { signal: settled.signal }).then(() => {
      throw new Error('Kafka did not acknowledge in time');
    });
    sending.add(sent);
    try {
      await Promise.race([sent, late]);
      records += values.length;
    } finally {
      settled.abort();
      sending.delete(sent);
    }
  }

  return {
    stop: lifecycle.stop,
    isAlive: lifecycle.isAlive,
    isReady: () => !lifecycle.isStopping && client.isHealthy && partitionCount(client, topic) > 0,
    stats: () => ({ records, bytesWritten: producer.bytesWritten }),
    send: (values, clusterOf, streams) =>
      inSpan('gateway send', { 'messaging.batch.message_count': values.length }, () =>
        send(values, clusterOf, streams),
      ),
  };
}
