import { DAY, MINUTE, SECOND } from '@loopwatch/core';
import { MIB } from '../limits';

const MOST_SERIES = 50_000;
/** A body that is never the same twice, as with a counter, comes under suspicion after this many writes. */
const MANY_WRITES = 12;
const FIRST_SAMPLES = 6;
const SAMPLE_EVERY = 5 * MINUTE;
/** After its first samples a series also waits for more writes each time, up to this many. */
const MOST_WRITES_SKIPPED = 20;
const LARGEST_SAMPLE = MIB / 2;

/** Bytes of events that may be parsed: a store, refilled by the bytes read and by the log's time. */
const MOST_SAVED = 16 * MIB;
const SHARE_OF_BYTES = 0.01;
const BYTES_PER_SECOND = 2048;

interface Writer {
  writes: number;
  digest: number;
  earlierDigest: number;
  time: number;
  samples: number;
  sampledAt: number;
  dueAtWrite: number;
}

interface ClusterWriters {
  /** By series. */
  readonly writers: Map<string, Writer>;
  sweptAt: number;
}

export interface Write {
  readonly cluster: string;
  /** Its series' id. */
  readonly series: string;
  readonly time: number;
  readonly digest: number;
  readonly bytes: number;
}

/** `first` is one of a series' first few samples, and `none` a suspect's write that is not due. */
export type Sampling = 'innocent' | 'none' | 'first' | 'later';

/** Picks the few writes whose bodies are worth parsing: those of a series that repeats itself. */
export class Suspects {
  private readonly byCluster = new Map<string, ClusterWriters>();
  private size = 0;
  private saved = MOST_SAVED;
  private newest = Infinity;

  judge(write: Write): Sampling {
    const { time, digest, bytes } = write;
    this.earn(write);
    const writer = this.writerOf(write);
    // The same time is a copy of the same event.
    if (time === writer.time) return 'innocent';
    const isFast = Math.abs(time - writer.time) < MINUTE;
    const repeats = digest === writer.digest || digest === writer.earlierDigest;
    if (digest !== writer.digest) writer.earlierDigest = writer.digest;
    writer.digest = digest;
    writer.time = time;
    if (++writer.writes < MANY_WRITES && !repeats && writer.samples === 0) return 'innocent';

    const isFirst = writer.samples < FIRST_SAMPLES;
    if (!isFirst && (writer.writes < writer.dueAtWrite || Math.abs(time - writer.sampledAt) < SAMPLE_EVERY))
      return 'none';
    // Half of the store is kept for new, fast loops, so that thousands of slow heartbeats cannot hide one.
    if (!this.spend(bytes, isFirst && isFast ? 0 : MOST_SAVED / 2)) return 'none';
    writer.samples++;
    writer.sampledAt = time;
    writer.dueAtWrite = writer.writes + Math.min(3 * (writer.samples - FIRST_SAMPLES), MOST_WRITES_SKIPPED);
    return isFirst ? 'first' : 'later';
  }

  spend(bytes: number, reserve = 0): boolean {
    if (bytes > LARGEST_SAMPLE || this.saved - bytes < reserve) return false;
    this.saved -= bytes;
    return true;
  }

  private earn({ time, bytes }: Write): void {
    const elapsed = time - this.newest;
    // A step far back is the next file, or the return from an event that was dated in the future.
    if (elapsed > 0 || elapsed < -2 * SAMPLE_EVERY) this.newest = time;
    const forTime = elapsed > 0 && elapsed < SAMPLE_EVERY ? (elapsed / SECOND) * BYTES_PER_SECOND : 0;
    this.saved = Math.min(MOST_SAVED, this.saved + bytes * SHARE_OF_BYTES + forTime);
  }

  private writerOf({ cluster, series, time }: Write): Writer {
    if (this.size > MOST_SERIES) {
      this.byCluster.clear();
      this.size = 0;
    }
    let own = this.byCluster.get(cluster);
    if (!own) this.byCluster.set(cluster, (own = { writers: new Map(), sweptAt: time }));
    if (time - own.sweptAt > DAY) this.forgetIdle(own, time);
    let writer = own.writers.get(series);
    if (writer) return writer;
    writer = { writes: 0, digest: 0, earlierDigest: 0, time: 0, samples: 0, sampledAt: 0, dueAtWrite: 0 };
    own.writers.set(series, writer);
    this.size++;
    return writer;
  }

  /** A small cluster would take months to reach the limit, with objects that are long gone. */
  private forgetIdle(own: ClusterWriters, now: number): void {
    own.sweptAt = now;
    for (const [series, { time }] of own.writers)
      if (now - time > DAY && own.writers.delete(series)) this.size--;
  }
}
