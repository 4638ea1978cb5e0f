// What has been stored of one cluster's log. CloudWatch can be asked only by an event's own time, so one that arrives
// late lies behind any cursor, and slices must be read again. A count and a checksum of each tell what is new in it.
import { MINUTE } from '@loopwatch/core';
import { groupBy } from '@loopwatch/fleet';
import { crc32 } from 'node:zlib';
import type { LogEvent, Query } from './cloud-watch';
import { SLICE, sliceOf, type Slices } from './slices';

/** A stream is waited for until it is this many slices behind the others. */
const STREAM_PATIENCE = (120 * MINUTE) / SLICE;
/** A longer hole in a stream may be events that have yet to arrive. */
const LONGEST_STEP = MINUTE / SLICE;

type Stored = readonly [count: number, checksum: number];

interface Stream {
  /** Its newest slice with no unread hole before it. */
  newest: number;
  readonly slices: Record<number, Stored>;
}

/** Its times are numbers of slices. */
export interface Position {
  readonly version: 1;
  readonly start: number;
  /** The newest slice of any stream. */
  newest: number;
  /** The slices before it have been read when nothing more was to be expected in them. */
  settled: number;
  readonly streams: Record<string, Stream>;
}

export function startAt(time: number): Position {
  const start = sliceOf(time);
  return { version: 1, start, newest: start, settled: start, streams: {} };
}

/** No stream is read from further back. */
export const oldestWanted = ({ start, newest }: Position) => Math.max(start, newest - STREAM_PATIENCE);

export function streamOf(position: Position, name: string): Stream {
  return (position.streams[name] ??= { newest: oldestWanted(position), slices: {} });
}

const checksumOf = (events: readonly LogEvent[]) => events.reduce((sum, { id }) => (sum + crc32(id)) | 0, 0);

/** If the first to arrive are not those stored, all are passed on again: a repeated request still counts once. */
function takeNew(stream: Stream, slice: number, events: readonly LogEvent[]): readonly LogEvent[] {
  const [count, checksum] = stream.slices[slice] ?? [0, 0];
  const inOrder = events.toSorted((a, b) => a.ingestedAt - b.ingestedAt);
  stream.slices[slice] = [events.length, checksumOf(events)];
  return checksumOf(inOrder.slice(0, count)) === checksum ? inOrder.slice(count) : inOrder;
}

/** Follows one query's answer, and moves a position with it. */
export class Reading {
  private readonly from: number;
  private readonly metBefore: ReadonlySet<string>;

  /** Nothing more is expected in the slices before `quietUntil`. */
  constructor(
    private readonly position: Position,
    private readonly query: Query,
    private readonly quietUntil: number,
  ) {
    this.from = sliceOf(query.from);
    this.metBefore = new Set(Object.keys(position.streams));
  }

  /** Returns the events that were not stored before: oldest slice first, and in each slice stream by stream. */
  take({ events, until }: Slices): LogEvent[] {
    const { position, from, query } = this;
    const fresh = [...groupBy(events, ({ stream }) => stream)].flatMap(([name, own]) =>
      this.takeStream(name, own),
    );
    if (query.stream === undefined) {
      position.newest = events.reduce((newest, { time }) => Math.max(newest, sliceOf(time)), position.newest);
      const settled = Math.min(sliceOf(until), position.newest, this.quietUntil);
      if (from <= position.settled) position.settled = Math.max(position.settled, settled);
    } else if (until > query.to && streamOf(position, query.stream).newest < oldestWanted(position)) {
      delete position.streams[query.stream];
    }
    for (const { newest, slices } of Object.values(position.streams)) {
      for (const slice in slices)
        if (Number(slice) < Math.min(newest, position.settled)) delete slices[slice];
    }
    return fresh.sort((a, b) => sliceOf(a.time) - sliceOf(b.time));
  }

  private takeStream(name: string, events: readonly LogEvent[]): LogEvent[] {
    const stream = streamOf(this.position, name);
    const mayJump = name === this.query.stream || !this.metBefore.has(name);
    return [...groupBy(events, ({ time }) => String(sliceOf(time)))].flatMap(([key, ofSlice]) => {
      const slice = Number(key);
      const follows = this.from <= stream.newest && (mayJump || slice - stream.newest <= LONGEST_STEP);
      if (follows) stream.newest = Math.max(stream.newest, slice);
      return takeNew(stream, slice, ofSlice);
    });
  }
}
