import { type CountedRequest, isoTime, MINUTE } from '@loopwatch/core';
import type { TopRow } from '@loopwatch/outputs/top';
import { UsageError } from '../usage-error';
import { type Field, FIELDS } from './fields';
import { Latencies, type Latency } from './latencies';

const MOST_GROUPS = 2_000_000;

export interface Row extends TopRow {
  readonly auditBytes: number;
  readonly firstSeen: string;
  readonly lastSeen: string;
}

class Group {
  requests = 0;
  errors = 0;
  bytes = 0;
  first = Infinity;
  last = -Infinity;
  readonly latencies = new Latencies();

  add({ key, time, duration, bytes }: CountedRequest): void {
    this.requests++;
    if (key.code >= 400) this.errors++;
    this.bytes += bytes;
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
    // A watch's duration is how long it stayed open, which is not latency.
    if (duration !== null && key.verb !== 'watch') this.latencies.add(duration);
  }
}

const byLatency = (measure: keyof Latency) => (group: Group) => group.latencies.summary()?.[measure] ?? -1;

/** Rows are listed by falling score, and then by their values. */
const SCORES = {
  requests: (group) => group.requests,
  errors: (group) => group.errors,
  bytes: (group) => group.bytes,
  p50: byLatency('p50'),
  p99: byLatency('p99'),
  max: byLatency('max'),
  group: () => 0,
} satisfies Record<string, (group: Group) => number>;

export type Order = keyof typeof SCORES;
export const ORDERS = Object.keys(SCORES) as Order[];

/** Requests counted by the values of some fields. */
export class Tally {
  /** By their values, as JSON. */
  private readonly groups = new Map<string, Group>();

  constructor(private readonly by: readonly Field[]) {}

  get size(): number {
    return this.groups.size;
  }

  add(request: CountedRequest): void {
    const id = JSON.stringify(this.by.map((field) => FIELDS[field](request)));
    let group = this.groups.get(id);
    if (group === undefined) {
      if (this.size === MOST_GROUPS) {
        throw new UsageError(
          `there are over ${MOST_GROUPS} groups; add a filter, or use fewer fields in --by`,
        );
      }
      this.groups.set(id, (group = new Group()));
    }
    group.add(request);
  }

  /** Rates are over `span` milliseconds, or over the minute or hour that a row stands for. */
  rows(order: Order, limit: number, span: number): Row[] {
    const longest = this.by.includes('minute') ? 1 : this.by.includes('hour') ? 60 : Infinity;
    const minutes = Math.min(longest, Math.max(1, span / MINUTE));
    return [...this.groups]
      .map(([id, group]) => ({ id, group, score: SCORES[order](group) }))
      .sort((a, b) => b.score - a.score || (a.id < b.id ? -1 : 1))
      .slice(0, limit)
      .map(({ id, group }) => ({
        key: JSON.parse(id) as string[],
        requests: group.requests,
        requestsPerMinute: Math.round((group.requests / minutes) * 1000) / 1000,
        errors: group.errors,
        auditBytes: group.bytes,
        latencyMs: group.latencies.summary(),
        firstSeen: isoTime(group.first),
        lastSeen: isoTime(group.last),
      }));
  }
}
