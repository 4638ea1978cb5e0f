import { groupBy } from '@loopwatch/fleet';
import { CompressionTypes } from 'kafkajs';
import type { Client } from './client';
import { byTopic, partitionKey, type TopicPartition } from './partitions';

/** Below the 1 MB that brokers accept by default, even if nothing compresses. */
const BATCH_BYTES = 900_000;
const RECORD_OVERHEAD_BYTES = 32;
const WORTH_COMPRESSING_BYTES = 1024;
const ALL_REPLICAS = -1;
const REPLICATION_MILLISECONDS = 10_000;

export interface Outgoing extends TopicPartition {
  readonly key: string | null;
  readonly value: Buffer | null;
  readonly headers?: Record<string, string>;
}

interface Batch extends TopicPartition {
  readonly records: Outgoing[];
  bytes: number;
}

const sizeOf = ({ key, value }: Outgoing) => (key?.length ?? 0) + (value?.length ?? 0);

/** Round n holds the nth batch of each partition. */
function inRounds(records: readonly Outgoing[]): Batch[][] {
  const rounds: Batch[][] = [];
  for (const group of groupBy(records, partitionKey).values()) {
    let batch: Batch | undefined;
    let round = 0;
    for (const record of group) {
      const bytes = sizeOf(record) + RECORD_OVERHEAD_BYTES;
      if (batch === undefined || batch.bytes + bytes > BATCH_BYTES) {
        batch = { topic: record.topic, partition: record.partition, records: [], bytes: 0 };
        (rounds[round++] ??= []).push(batch);
      }
      batch.records.push(record);
      batch.bytes += bytes;
    }
  }
  return rounds;
}

export class Producer {
  /** Keys and values, before compression. */
  bytesWritten = 0;

  constructor(private readonly client: Client) {}

  /**
   * Resolves once every replica has every record. A partition's next batch waits for the one before it, so
   * a retry can repeat records but never leave a gap.
   */
  async send(records: readonly Outgoing[], mayRetry?: () => boolean): Promise<void> {
    for (const round of inRounds(records)) {
      const unsent = new Set(round);
      await this.client.persist(async () => {
        const byLeader = groupBy([...unsent], (batch) => this.client.requireLeader(batch));
        const results = await Promise.allSettled(
          [...byLeader].map(async ([leader, batches]) => {
            await this.produce(leader, batches);
            for (const batch of batches) unsent.delete(batch);
          }),
        );
        for (const result of results) if (result.status === 'rejected') throw result.reason;
      }, mayRetry);
    }
    for (const record of records) this.bytesWritten += sizeOf(record);
  }

  private produce(leader: string, batches: readonly Batch[]): Promise<unknown> {
    const isWorthCompressing = batches.some(({ bytes }) => bytes > WORTH_COMPRESSING_BYTES);
    return this.client.call(leader, (broker) =>
      broker.produce({
        topicData: byTopic(batches, ({ partition, records }) => ({ partition, messages: records })),
        acks: ALL_REPLICAS,
        timeout: REPLICATION_MILLISECONDS,
        // Every Kafka client reads gzip.
        compression: isWorthCompressing ? CompressionTypes.GZIP : CompressionTypes.None,
      }),
    );
  }
}
