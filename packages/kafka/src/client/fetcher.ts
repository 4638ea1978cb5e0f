import { groupBy } from '@loopwatch/fleet';
import type Broker from 'kafkajs/src/broker';
import { createErrorFromCode } from 'kafkajs/src/protocol/error';
import { requests } from 'kafkajs/src/protocol/requests';
import type { Client } from './client';
import { Cursor } from './cursor';
import { byTopic, partitionKey, type TopicPartition } from './partitions';
import { type AbortedTransaction, decodeRecords, type Records } from './record-batches';

const FETCH_API = 1;
const OFFSET_OUT_OF_RANGE = 1;
const WAIT_MILLISECONDS = 1000;
const PARTITION_BYTES = 2 ** 20;
const FETCH_BYTES = 16 * 2 ** 20;
/** A trickle is gathered for the wait, rather than fetched record by record. */
const WORTH_WAKING_BYTES = 64 * 1024;
const Boundary = { start: -2, end: -1 };
const Isolation = { readUncommitted: 0, readCommitted: 1 };

export interface Position extends TopicPartition {
  readonly offset: number;
}

/** The answer to a fetch from `offset`. It is stale if its reader has moved since. */
export interface Fetched extends Position {
  readonly askedAt: number;
  /** Undefined when `offset` is outside the log. */
  readonly log?: { readonly end: number; read(): Records };
}

interface PartitionData extends TopicPartition {
  readonly errorCode: number;
  readonly end: number;
  readonly aborted: AbortedTransaction[];
  readonly bytes: Buffer;
}

function decodeResponse(payload: Buffer, version: number) {
  const cursor = new Cursor(payload);
  cursor.int32(); // Throttle time. A broker holds back a client that does not wait.
  if (version >= 7) cursor.skip(6); // The fetch session, which is not used.
  const topics = cursor.list(cursor.int32(), () => {
    const topic = cursor.bytes(cursor.int16()).toString();
    return cursor.list(cursor.int32(), (): PartitionData => {
      const head = { topic, partition: cursor.int32(), errorCode: cursor.int16(), end: cursor.int64() };
      cursor.skip(version >= 5 ? 16 : 8); // The last stable offset and the log's start.
      const aborted = cursor.list(cursor.int32(), () => ({
        producerId: cursor.int64(),
        firstOffset: cursor.int64(),
      }));
      if (version >= 11) cursor.int32(); // The preferred replica.
      return { ...head, aborted, bytes: cursor.bytes(cursor.int32()) };
    });
  });
  return topics.flat();
}

function fetchFrom(
  broker: Broker,
  positions: readonly Position[],
  minBytes: number,
): Promise<PartitionData[]> {
  const { request } = broker.lookupRequest(
    FETCH_API,
    requests.Fetch,
  )({
    isolationLevel: Isolation.readCommitted,
    maxWaitTime: WAIT_MILLISECONDS,
    minBytes,
    maxBytes: FETCH_BYTES,
    rackId: '',
    topics: byTopic(positions, ({ partition, offset }) => ({
      partition,
      fetchOffset: String(offset),
      maxBytes: PARTITION_BYTES,
    })),
  });
  const decode = (payload: Buffer) => decodeResponse(payload, request.apiVersion);
  return broker.connectionPool.send({ request, response: { decode, parse: (data) => data } });
}

/** Keeps one fetch open to each broker, so that an idle or dead one holds up no other. */
export class Fetcher {
  private readonly busy = new Set<string>();
  private arrived: Fetched[] = [];
  private wake: (() => void) | undefined;
  /** When each partition last gave records, counted in fetches. The longest unserved is asked first. */
  private readonly lastServed = new Map<string, number>();
  private fetches = 0;
  private readonly minBytes: number;

  constructor(
    private readonly client: Client,
    { gather = false } = {},
  ) {
    this.minBytes = gather ? WORTH_WAKING_BYTES : 1;
  }

  /** Resolves with the first broker's answers, or with none after a short wait. */
  async poll(positions: readonly Position[]): Promise<Fetched[]> {
    if (this.arrived.length === 0) {
      for (const [leader, led] of groupBy(positions, (position) => this.client.leaderOf(position) ?? '')) {
        if (leader !== '' && !this.busy.has(leader)) void this.fetch(leader, led);
      }
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, WAIT_MILLISECONDS * 1.5);
        this.wake = () => resolve(clearTimeout(timer));
      });
    }
    const { arrived } = this;
    this.arrived = [];
    return arrived;
  }

  private async fetch(leader: string, positions: readonly Position[]): Promise<void> {
    this.busy.add(leader);
    const askedAt = Date.now();
    const served = (position: Position) => this.lastServed.get(partitionKey(position)) ?? 0;
    const inTurn = positions.toSorted((a, b) => served(a) - served(b));
    const offsets = new Map(positions.map((position) => [partitionKey(position), position.offset]));
    let failure: unknown;
    try {
      const answers = await this.client.call(leader, (broker) => fetchFrom(broker, inTurn, this.minBytes));
      this.fetches++;
      for (const { errorCode, end, aborted, bytes, ...partition } of answers) {
        const offset = offsets.get(partitionKey(partition))!;
        const read = () => decodeRecords(bytes, offset, aborted);
        if (bytes.length > 0) this.lastServed.set(partitionKey(partition), this.fetches);
        if (errorCode === 0) this.arrived.push({ ...partition, offset, askedAt, log: { end, read } });
        else if (errorCode === OFFSET_OUT_OF_RANGE) this.arrived.push({ ...partition, offset, askedAt });
        else failure = Object.assign(createErrorFromCode(errorCode), { topic: partition.topic });
      }
    } catch (error) {
      failure = error;
    }
    if (failure !== undefined) await this.recover(failure);
    this.busy.delete(leader);
    this.wake?.();
  }

  /** The role's own regular look at the metadata finds a new leader, and reports an outage. */
  private async recover(failure: unknown): Promise<void> {
    if ((failure as { type?: string }).type?.endsWith('AUTHORIZATION_FAILED')) this.client.report(failure);
    await this.client.pause(WAIT_MILLISECONDS / 4);
  }
}

/** The first or the next offset of each partition, by `partitionKey`. */
export async function logBoundaries(
  client: Client,
  partitions: readonly TopicPartition[],
  boundary: keyof typeof Boundary,
): Promise<Map<string, number>> {
  const offsets = new Map<string, number>();
  for (const [leader, led] of groupBy(partitions, (partition) => client.requireLeader(partition))) {
    const topics = byTopic(led, ({ partition }) => ({ partition, timestamp: Boundary[boundary] }));
    const { responses } = await client.call(leader, (broker) =>
      broker.listOffsets({ isolationLevel: Isolation.readUncommitted, topics }),
    );
    for (const { topic, partitions: found } of responses) {
      for (const { partition, offset } of found)
        offsets.set(partitionKey({ topic, partition }), Number(offset));
    }
  }
  return offsets;
}
