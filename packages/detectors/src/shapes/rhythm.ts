import { type Counter, MINUTE, SECOND, type Series } from '@loopwatch/core/plugin-api';
import { greatest, least, median, sorted, sum } from './lists';

/** client-go's back-off stops growing at 1,000 s. A longer pause ends a run. */
export const LONGEST_BACK_OFF = 20 * MINUTE;
/** Gaps within this share of the median count as the same period. Controllers add jitter. */
const STEADY_TOLERANCE = 0.35;
const STEADY_SHARE = 0.7;
/** Calls this close together are one round of a slower loop. */
const ROUND_WIDTH = 2 * SECOND;
const ROUNDS_NEEDED = 3;

export interface Rhythm {
  /** The usual time from one round to the next. */
  readonly period: number;
  readonly longestGap: number;
  readonly rounds: number;
  readonly isSteady: boolean;
}

function gapsBetween(times: readonly number[]): number[] {
  const gaps: number[] = [];
  for (let index = 1; index < times.length; index++) gaps.push(times[index]! - times[index - 1]!);
  return gaps;
}

/** Bursts with clear pauses between them are rounds. Calls with no such pauses are each a round. */
function gapsBetweenRounds(times: readonly number[]): number[] {
  const gaps = gapsBetween(times);
  let pauses = 0;
  for (const gap of gaps) if (gap > ROUND_WIDTH) pauses++;
  if (pauses === gaps.length || pauses + 1 < ROUNDS_NEEDED) return gaps;
  const longerGaps = gapsBetween(times.filter((_, index) => index === 0 || gaps[index - 1]! > ROUND_WIDTH));
  return median(longerGaps) > 3 * ROUND_WIDTH ? longerGaps : gaps;
}

/** `times` are in order. */
export function rhythmOf(times: readonly number[]): Rhythm {
  const gaps = gapsBetweenRounds(times);
  const period = median(gaps);
  let steadyGaps = 0;
  let longestGap = 0;
  for (const gap of gaps) {
    if (Math.abs(gap - period) <= period * STEADY_TOLERANCE) steadyGaps++;
    if (gap > longestGap) longestGap = gap;
  }
  return {
    period,
    longestGap,
    rounds: Math.min(gaps.length + 1, times.length),
    isSteady: gaps.length > 1 && steadyGaps >= gaps.length * STEADY_SHARE,
  };
}

const TIMES_MERGED = 64;

/** The latest request times of several series from `since` on, in order. */
export function mergedTimes(series: readonly Series[], since: number): number[] {
  if (series.length === 1) return series[0]!.recentTimes().filter((time) => time >= since);
  const times: number[] = [];
  for (const one of series) {
    if (one.lastSeen < since) continue;
    for (const time of one.recentTimes()) if (time >= since) times.push(time);
  }
  return sorted(times).slice(-TIMES_MERGED);
}

/** How long some calls have kept coming. */
export interface Run {
  readonly since: number;
  readonly lastSeen: number;
  readonly requests: number;
  readonly activeMinutes: number;
}

/** The latest stretch of these series with no pause longer than `pause`, leaving out all up to `after`. */
export function latestRun(series: readonly Series[], pause: number, after = -Infinity): Run {
  const lastSeen = greatest(series, (one) => one.lastSeen);
  let since = lastSeen;
  for (const one of series.toSorted((a, b) => b.lastSeen - a.lastSeen)) {
    if (one.lastSeen < since - pause) break;
    since = Math.min(since, one.runStart(pause));
  }
  if (since <= after) since = least(series, (one) => firstAfter(one, after));
  const minutes = new Set<number>();
  if (series.length > 1)
    for (const one of series) one.eachMinuteSince(since, (minute) => minutes.add(minute));
  return {
    since,
    lastSeen,
    requests: sum(series, (one) => one.countSince(since)),
    activeMinutes: series.length > 1 ? minutes.size : series[0]!.activeMinutesSince(since),
  };
}

/** The first request after `time`; `time` itself where the recent requests do not reach back that far. */
function firstAfter(series: Series, time: number): number {
  const times = series.recentTimes();
  if (series.countSince(time) > times.length && times[0]! > time) return time;
  return times.find((candidate) => candidate > time) ?? Infinity;
}

/** The last request before `time`, to within a minute where the recent requests do not reach back that far. */
export function lastBefore(series: Series, time: number): number {
  if (series.lastSeen < time) return series.lastSeen;
  let latest = series.recentTimes().findLast((candidate) => candidate < time) ?? -Infinity;
  series.eachMinuteSince(latest, (minute) => {
    if ((minute + 1) * MINUTE <= time) latest = Math.max(latest, minute * MINUTE);
  });
  return latest;
}

/** Weighted requests in each of the last `minutes` minutes, oldest first. */
export function perMinute<Counted extends Counter>(
  counters: readonly Counted[],
  now: number,
  minutes: number,
  weightOf: (counter: Counted) => number = () => 1,
): number[] {
  const from = now - minutes * MINUTE;
  const totals = new Array<number>(minutes).fill(0);
  for (const counter of counters) {
    if (counter.lastSeen < from) continue;
    const weight = weightOf(counter);
    counter.eachMinuteSince(
      from,
      (minute, requests) => (totals[minute - from / MINUTE]! += requests * weight),
    );
  }
  return totals;
}

/** The level that all but a fifth of the minutes reach. A burst of a minute or two has a level of nothing. */
export function sustainedLevel(totals: readonly number[]): number {
  return sorted(totals)[Math.floor(totals.length / 5)] ?? 0;
}
