import { Client } from '../client/client';
import { FailedReads } from '../client/failed-reads';
import { Fetcher, logBoundaries } from '../client/fetcher';
import { partitionKey, partitionsOf, type TopicPartition } from '../client/partitions';
import { SILENT } from '../client/read-once';
import { explain, isDenied, isLoginRefused, NoToken } from '../client/trouble';
import type { KafkaSettings } from '../settings';
import { partitionCount, topicIdOf } from '../topics';

const METADATA_MILLISECONDS = 10_000;

export interface TopicPosition {
  readonly topicId: string;
  /** The next to read, by partition. */
  readonly offsets: readonly number[];
}

export interface TopicBatch {
  readonly records: readonly Uint8Array[];
  /** Records in batches that are damaged or too large. */
  readonly unreadable: number;
  /** Undefined if it has not moved. */
  readonly position: TopicPosition | undefined;
  /** Records before this time were removed unread. */
  readonly lostUntil: number | undefined;
  /** The time of the last record read from the partition that is furthest behind. Infinity if none is. */
  readonly readUntil: number;
}

async function offsetsAt(client: Client, partitions: readonly TopicPartition[], time: number | 'start') {
  const ends = await logBoundaries(client, partitions, 'end');
  const found = await logBoundaries(client, partitions, time);
  // Kafka answers -1 when no record is as late as the time asked for.
  return partitions.map(partitionKey).map((key) => (found.get(key)! < 0 ? ends : found).get(key)!);
}

async function* read(
  client: Client,
  topic: string,
  from: TopicPosition | number,
): AsyncGenerator<TopicBatch> {
  const failures = new FailedReads();
  const fetcher = new Fetcher(client, { gather: true, failures });
  let { topicId, offsets } = typeof from === 'number' ? { topicId: '', offsets: [] } : from;
  let time = typeof from === 'number' ? from : undefined;
  let hasLost = false;
  const behind = new Map<number, number>();
  while (!client.stopping.aborted) {
    await client.refresh(METADATA_MILLISECONDS);
    client.requireTopic(topic);
    const before = offsets;
    const partitions = partitionsOf(topic, partitionCount(client, topic));
    if (topicId !== topicIdOf(client, topic)) {
      hasLost ||= offsets.length > 0;
      [topicId, offsets] = [topicIdOf(client, topic), []];
      behind.clear();
    }
    if (partitions.length > offsets.length)
      offsets = [...offsets, ...(await offsetsAt(client, partitions.slice(offsets.length), time ?? 'start'))];
    time = undefined;

    const batch = { records: [] as Uint8Array[], unreadable: 0, lostUntil: undefined as number | undefined };
    const wanted = partitions.map((one) => ({ ...one, offset: offsets[one.partition]! }));
    for (const { partition, offset, log } of await fetcher.poll(wanted)) {
      if (offset !== offsets[partition]) continue;
      hasLost ||= log === undefined;
      const [start] = log ? [] : await offsetsAt(client, [{ topic, partition }], 'start');
      const { records = [], unreadable = [], next = start! } = log?.read() ?? {};
      if (hasLost && records[0]) [batch.lostUntil, hasLost] = [records[0].timestamp, false];
      if (next >= (log?.end ?? 0)) behind.delete(partition);
      else if (records.length > 0) behind.set(partition, records.at(-1)!.timestamp);
      for (const { value } of records) if (value) batch.records.push(value);
      for (const { records: count } of unreadable) batch.unreadable += count;
      if (next !== offset) offsets = offsets.with(partition, next);
    }
    const readUntil = Math.min(...behind.values());
    // Until a record dates the loss, the old position lets a restart find it again.
    const hasMoved = hasLost ? batch.records.length + batch.unreadable > 0 : offsets !== before;
    yield { ...batch, readUntil, position: hasMoved ? { topicId, offsets } : undefined };
    const [failure] = failures.lasting(Date.now());
    if (failure) throw failure.error;
  }
}

/** Reads a whole topic in no group, from a position or a time. `cure` ends the message of a refusal. */
export async function* followTopic(
  {
    kafka,
    topic,
    from,
    cure,
  }: { kafka: KafkaSettings; topic: string; from: TopicPosition | number; cure: string },
  signal: AbortSignal,
): AsyncGenerator<TopicBatch> {
  const client = new Client({ kafka, logger: SILENT }, signal);
  const close = () => client.close();
  client.topics = [topic];
  signal.addEventListener('abort', close);
  try {
    yield* read(client, topic, from);
  } catch (error) {
    // Its advice is about settings that this reader's user has not written.
    const reason = explain(error, kafka).replace(/ (?:Check kafka|Grant the|If it is not).*/, '');
    const isRefusal =
      isDenied(error) ||
      isLoginRefused(error) ||
      error instanceof NoToken ||
      !client.metadata.topics.has(topic);
    throw new Error(isRefusal ? `${reason} ${cure}` : reason, { cause: error });
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}
