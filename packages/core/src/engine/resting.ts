// When rules may pass over a call. It depends on the windows and the clock alone, as a replay needs.
import type { Activity, Counter, Series } from '../detector/view';
import { MINUTE } from '../time';

/** A call whose last two stretches of this length had about as many requests is looked at once in so many minutes. */
const SETTLED = { stretch: 15 * MINUTE, looksEvery: 10 };
const LONG_SETTLED = { stretch: 60 * MINUTE, looksEvery: 30 };
const SAME_PACE = 1.25;

/** When the stretch of the clock that holds this minute began. */
export function stretchStart(now: number, minutes: number): number {
  const minute = now / MINUTE - 1;
  return (minute - (minute % minutes)) * MINUTE;
}

/** Whether this minute has the first of these requests in its stretch of the clock. */
export function isFirstInStretch(counter: Counter, now: number, minutes = SETTLED.looksEvery / 2): boolean {
  return counter.activeMinutesSince(stretchStart(now, minutes)) === 1;
}

function keepsPace(counter: Counter, now: number, stretch: number): boolean {
  const latest = counter.countSince(now - stretch);
  const earlier = counter.countSince(now - 2 * stretch) - latest;
  return latest <= earlier * SAME_PACE && earlier <= latest * SAME_PACE;
}

/** Whether a series goes on as before, and has had its look lately. */
export function hasSettled(series: Series, now: number): boolean {
  if (!isFirstInStretch(series, now, SETTLED.looksEvery) && keepsPace(series, now, SETTLED.stretch))
    return true;
  return (
    !isFirstInStretch(series, now, LONG_SETTLED.looksEvery) &&
    keepsPace(series, now, LONG_SETTLED.stretch) &&
    keepsPace(series, now, LONG_SETTLED.stretch / 2)
  );
}

/** A call that begins to fail, or is granted at last, may keep its pace all the while. */
export function hasOneOutcome(activity: Activity, now: number): boolean {
  const from = now - SETTLED.stretch;
  return (
    activity.failures.lastSeen < from || activity.failures.countSince(from) === activity.countSince(from)
  );
}

export const mayHaveSettled = (idleSince: number, now: number) =>
  idleSince >= stretchStart(now, LONG_SETTLED.looksEvery);

export function isResting(series: Series, now: number, looksEvery = 1): boolean {
  // A rule asks about a series with no request in this minute only when something else has changed for it.
  if (series.requestsInMinute === 0) return false;
  return !isFirstInStretch(series, now, looksEvery) || hasSettled(series, now);
}

export const isTimeForSymptoms = ({ activity }: Series, now: number) =>
  isFirstInStretch(activity, now, SETTLED.looksEvery);
