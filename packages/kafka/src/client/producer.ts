import { promisify } from 'node:util';
import { constants, gunzip, gzip } from 'node:zlib';
import { groupBy, sum } from '@loopwatch/fleet';
import { CompressionCodecs, CompressionTypes } from 'kafkajs';
import type { Client } from './client';
import { byTopic, partitionKey, type TopicPartition } from './partitions';
import { errorType, isHangUp } from './trouble';

/** Upper bounds of what Kafka's framing adds. A batch's includes its topic's name and gzip's worst case. */
const Overhead = { request: 128, batch: 512, record: 32, header: 8 };
const WORTH_COMPRESSING_BYTES = 1024;
/** No broker's limit is below this, so a smaller request was not refused for its size. */
const ALWAYS_FITS_BYTES = 32 * 1024;
const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];
const ALL_REPLICAS = -1;
const REPLICATION_MILLISECONDS = 10_000;

// Blocks are mostly hashes and repeated names, on which gzip's default level spends much and gains little.
CompressionCodecs[CompressionTypes.GZIP] = () => ({
  compress: ({ buffer }: { buffer: Buffer }) => promisify(gzip)(buffer, { level: constants.Z_BEST_SPEED }),
  decompress: promisify(gunzip),
});

export interface Outgoing extends TopicPartition {
  readonly key: string | null;
  readonly value: Buffer | null;
  readonly headers?: Record<string, string>;
  /** The value is compressed already, so gzip would gain nothing. */
  readonly isCompressed?: boolean;
}

const payloadBytes = ({ key, value }: Outgoing) => Buffer.byteLength(key ?? '') + (value?.length ?? 0);

function framedBytes(record: Outgoing): number {
  const headers = Object.entries(record.headers ?? {}).flat();
  return (
    Overhead.record + payloadBytes(record) + sum(headers, (text) => Buffer.byteLength(text) + Overhead.header)
  );
}

/** The first records that fit in one request. A record that is too large by itself goes alone. */
export function nextRequest(records: readonly Outgoing[], limitBytes: number): Outgoing[] {
  const partitions = new Set<string>();
  let bytes = Overhead.request;
  const end = records.findIndex((record, index) => {
    partitions.add(partitionKey(record));
    bytes += framedBytes(record);
    return index > 0 && bytes + partitions.size * Overhead.batch > limitBytes;
  });
  return records.slice(0, end < 0 ? undefined : end);
}

export class Producer {
  /** Keys and values, before compression. */
  bytesWritten = 0;

  constructor(private readonly client: Client) {}

  /**
   * Resolves once every replica has every record. A broker's next request waits for the one before it, so
   * a retry can repeat records but never leave a gap.
   */
  async send(records: readonly Outgoing[], mayRetry?: () => boolean): Promise<void> {
    const { client } = this;
    const unsent = new Set(records);
    let limitBytes = client.options.kafka.maxRequestBytes;
    const sendAll = async (leader: string, led: readonly Outgoing[]) => {
      for (let sent = 0; sent < led.length;) {
        const request = nextRequest(led.slice(sent), limitBytes);
        try {
          await this.produce(leader, request);
        } catch (error) {
          const bytes = sum(request, framedBytes);
          if (!mayBeForSize(error, bytes)) throw error;
          // The broker's limit may be lower than the setting says.
          limitBytes = Math.min(limitBytes, Math.max(bytes / 2, ALWAYS_FITS_BYTES));
          throw Object.assign(error as Error, { requestBytes: bytes, topic: request[0]!.topic });
        }
        for (const record of request) unsent.delete(record);
        sent += request.length;
      }
    };
    await client.persist(async () => {
      const byLeader = groupBy(unsent, (record) => client.requireLeader(record));
      const results = await Promise.allSettled([...byLeader].map(([leader, led]) => sendAll(leader, led)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    }, mayRetry);
    this.bytesWritten += sum(records, payloadBytes);
  }

  private async produce(leader: string, records: readonly Outgoing[]): Promise<void> {
    const batches = [...groupBy(records, partitionKey).values()].map((messages) => ({
      ...messages[0],
      messages,
    }));
    const isCompressed = this.client.options.kafka.compression === 'gzip' && isWorthCompressing(records);
    await this.client.call(leader, (broker) =>
      broker.produce({
        topicData: byTopic(batches, ({ partition, messages }) => ({ partition, messages })),
        acks: ALL_REPLICAS,
        timeout: REPLICATION_MILLISECONDS,
        compression: isCompressed ? CompressionTypes.GZIP : CompressionTypes.None,
      }),
    );
  }
}

function isWorthCompressing(records: readonly Outgoing[]): boolean {
  const plain = records.filter(({ isCompressed }) => !isCompressed);
  const batches = [...groupBy(plain, partitionKey).values()];
  return (
    batches.some((batch) => sum(batch, payloadBytes) > WORTH_COMPRESSING_BYTES) &&
    sum(plain, payloadBytes) * 2 > sum(records, payloadBytes)
  );
}

/** Kafka answers that a batch is too large. At a request that is too large it hangs up, as Event Hubs does. */
function mayBeForSize(error: unknown, bytes: number): boolean {
  return TOO_LARGE.includes(errorType(error) ?? '') || (isHangUp(error) && bytes > ALWAYS_FITS_BYTES);
}
