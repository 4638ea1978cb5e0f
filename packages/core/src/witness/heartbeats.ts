// Leases are renewed by the clock, so each renewal that the log lacks can be counted.
import type { Activity, Series } from '../detector/view';
import { gapsOf } from '../features/cadence';
import { sorted, sum } from '../features/lists';
import { MINUTE, SECOND } from '../time';

const FASTEST = SECOND / 2;
const SLOWEST = MINUTE;
const FEWEST_GAPS = 4;
/** A gap is a whole number of periods to within this share of one, and so are this many of a heartbeat's gaps. */
const ON_TIME = { tolerance: 0.2, share: 0.75 };
/** A longer lapse is more likely a hole, or a lease that was lost, than a run of bad luck. */
const MOST_PERIODS_BY_CHANCE = 3;
/** A cluster with more kubelets than this has enough other leases to go by. */
const MOST_SAMPLED = 50;

export interface Heartbeat {
  readonly series: Series;
  readonly times: readonly number[];
  readonly period: number;
  /** How many of its gaps are one period long, and how many are a few. */
  readonly kept: number;
  readonly missed: number;
}

/** Undefined unless the series keeps time, once the beats that a log may have lost are allowed for. */
export function heartbeatOf(series: Series): Heartbeat | undefined {
  const times = series.recentTimes();
  const gaps = gapsOf(times);
  if (gaps.length < FEWEST_GAPS) return undefined;
  // Loss only lengthens gaps, so the period is among the short ones.
  const shortest = sorted(gaps)[gaps.length >> 3]!;
  const single = gaps.filter((gap) => gap >= shortest && gap < 1.5 * shortest);
  const period = sum(single, Number) / single.length;
  if (!(period >= FASTEST && period <= SLOWEST * (1 + ON_TIME.tolerance))) return undefined;

  const onTime = gaps
    .map((gap) => gap / period)
    .filter((periods) => Math.abs(periods - Math.round(periods)) <= ON_TIME.tolerance)
    .map(Math.round);
  if (onTime.length < gaps.length * ON_TIME.share) return undefined;
  const kept = onTime.filter((periods) => periods === 1).length;
  const missed = onTime.filter((periods) => periods > 1 && periods <= MOST_PERIODS_BY_CHANCE).length;
  return { series, times, period, kept, missed };
}

/** The leases that were renewed from `since` on. */
export function sampleHeartbeats(renewals: readonly Activity[], since: number): Heartbeat[] {
  return renewals
    .filter(({ series }) => series.length <= MOST_SAMPLED)
    .flatMap(({ series }) => series.filter((one) => one.lastSeen >= since && one.outcome === 'success'))
    .flatMap((series) => heartbeatOf(series) ?? []);
}

/** The chance that the log loses any one event. */
export function lossOf(heartbeats: readonly Heartbeat[]): number {
  const missed = sum(heartbeats, (one) => one.missed);
  const kept = sum(heartbeats, (one) => one.kept);
  return missed === 0 ? 0 : missed / (missed + kept);
}

/** Whether it missed a beat, and was silent from about `from` until about `to`. `end` is where the log ends. */
export function lapsedAlike(
  { times, period }: Heartbeat,
  from: number,
  to: number,
  leeway: number,
  end: number,
) {
  const near = 1.5 * Math.max(period, leeway);
  return times.some((before, index) => {
    const after = times[index + 1] ?? end;
    return (
      after - before > 1.5 * period && before < to && Math.abs(before - from) <= near && to - after <= near
    );
  });
}

/** When the first and the last of the beats that were missed by chance were due. */
export function spanOfMisses(heartbeats: readonly Heartbeat[]): { from: number; to: number } {
  const due = heartbeats.flatMap(({ times, period }) =>
    times.slice(1).flatMap((time, index) => {
      const periods = Math.round((time - times[index]!) / period);
      return periods > 1 && periods <= MOST_PERIODS_BY_CHANCE ? [time - period] : [];
    }),
  );
  return { from: Math.min(...due), to: Math.max(...due) };
}
