// A thread is one slow, repeated call, remembered past the horizon. Threads are stored in checkpoints.
import type { Series } from '../detector/view';
import { gather, greatest, least } from '../features/lists';
import type { SlowRun } from '../rules/rule';
import { nameSeries } from '../requests/series-key';
import { DAY, HOUR, MINUTE, minuteOf } from '../time';

/** One series' requests in one minute, and the facts of the first of them. */
export type Sample = readonly [
  time: number,
  requests: number,
  name: string,
  version: number,
  resultVersion: number,
  digest: number,
];

/** Requests that differ only in the name of their object. `series` is the id of the latest, without that name. */
export interface Samples {
  readonly series: string;
  readonly bytes: number;
  readonly auditId: string;
  /** Oldest first. */
  readonly samples: readonly Sample[];
}

export interface Thread extends Samples {
  /** Its detector's name, and what its series share. */
  readonly id: string;
  readonly detector: string;
  readonly run: SlowRun;
  readonly longestGap: number;
  /** What others did that bears on it. */
  readonly context: readonly Samples[];
  readonly isFaulty?: boolean;
}

const MOST_SAMPLES = 64;
const CONTEXT = { series: 3, samples: 8, age: 35 * DAY };
/** A thread ends after three of its gaps in silence. Until it has had one, this stands in. */
const LONGEST_PERIOD = 2 * HOUR;

export const hasEnded = ({ run, longestGap }: Pick<Thread, 'run' | 'longestGap'>, time: number) =>
  time - run.lastSeen > Math.max(3 * longestGap + MINUTE, LONGEST_PERIOD);

const oldestFirst = (a: Series, b: Series) => a.lastSeen - b.lastSeen || (a.id < b.id ? -1 : 1);

function samplesOf(series: Series, from: number): Sample[] {
  const firsts = new Map(
    series
      .recent()
      .reverse()
      .map((request) => [minuteOf(request.time), request]),
  );
  const samples: Sample[] = [];
  series.eachMinuteSince(from, (minute, requests) => {
    const { time = minute * MINUTE, version = 0, resultVersion = 0, digest = 0 } = firsts.get(minute) ?? {};
    samples.push([Math.floor(time), requests, series.key.name, version, resultVersion, digest]);
  });
  return samples;
}

/** The requests of these series from the minute that holds `from`. */
export function sample(group: readonly Series[], from: number): Samples {
  const latest = group.toSorted(oldestFirst).at(-1)!;
  return {
    series: nameSeries({ ...latest.key, name: '' }).id,
    bytes: latest.latestBytes,
    auditId: latest.latestAuditId,
    samples: gather(group, (one) => samplesOf(one, from)).sort(
      (a, b) => a[0] - b[0] || (a[2] < b[2] ? -1 : 1),
    ),
  };
}

/** The minutes that hold a sample and do not follow another such. */
export function roundsIn(samples: readonly Sample[]): number[] {
  const minutes = [...new Set(samples.map(([time]) => minuteOf(time)))];
  return minutes.filter((minute, index) => minutes[index - 1] !== minute - 1);
}

/** Adds requests that are newer than the thread's, and keeps its latest `rounds`. */
export function extended(
  old: Thread | undefined,
  fresh: Samples,
  rounds: number,
): Omit<Thread, 'id' | 'detector'> {
  const goesOn = old !== undefined && !hasEnded(old, fresh.samples[0]![0]);
  const all = [...(goesOn ? old.samples : []), ...fresh.samples];
  const firstKept = (roundsIn(all).at(-rounds) ?? -Infinity) * MINUTE;
  const samples = all.filter(([time]) => time >= firstKept).slice(-MOST_SAMPLES);
  const starts = roundsIn(samples);
  const run = {
    since: goesOn ? old.run.since : least(all, ([time]) => time),
    lastSeen: greatest(all, ([time]) => time),
    requests: fresh.samples.reduce((total, [, requests]) => total + requests, goesOn ? old.run.requests : 0),
    endedBefore: goesOn ? old.run.endedBefore : old?.run.lastSeen,
  };
  const longestGap = Math.max(
    0,
    ...starts.slice(1).map((minute, index) => (minute - starts[index]!) * MINUTE),
  );
  return { ...fresh, samples, run, longestGap, context: goesOn ? old.context : [] };
}

/** Adds the latest requests of other series to a thread's context. */
export function withContext(thread: Thread, others: readonly Series[], now: number): Thread {
  const bySeries = new Map(thread.context.map((known) => [known.series, known]));
  for (const series of others.toSorted(oldestFirst).slice(-CONTEXT.samples)) {
    const fresh = sample([series], -Infinity);
    const byTime = new Map(
      [...(bySeries.get(fresh.series)?.samples ?? []), ...fresh.samples].map((one) => [one[0], one]),
    );
    const samples = [...byTime.values()].sort((a, b) => a[0] - b[0]).slice(-CONTEXT.samples);
    bySeries.delete(fresh.series);
    bySeries.set(fresh.series, { ...fresh, samples });
  }
  const kept = [...bySeries.values()].filter(({ samples }) => now - samples.at(-1)![0] < CONTEXT.age);
  return { ...thread, context: kept.slice(-CONTEXT.series) };
}
