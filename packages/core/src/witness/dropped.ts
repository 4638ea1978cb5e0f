// Finds, in one log, the calls that a policy or a filter has begun to drop.
import type { Activity, Series } from '../detector/view';
import { kindOfCall } from '../engine/blindness';
import { groupBy, least } from '../features/lists';
import { lastSeenOf } from '../features/pace';
import { rememberedByCall } from '../features/remembered';
import { isWriteVerb } from '../requests/identity';
import { MINUTE } from '../time';
import { runOf } from './runs';
import { hidingSlice, independentOf, isReaction, type Slice } from './slices';
import type { Traffic } from './traffic';

/** A witness calls at least as often as an informer renews its watch, and has done so for a while. */
const STEADY = { minutes: 3, longestStep: 10 * MINUTE, span: 10 * MINUTE, lookBack: 30 * MINUTE };
const SHORTEST_SILENCE = 5 * MINUTE;

export interface Dropped {
  readonly slice: Slice;
  readonly from: number;
  /** Until its witnesses are overdue, they may only be slow. */
  readonly isOverdue: boolean;
}

type Test = (series: Series) => boolean;

/** When these were due again at the latest, if they kept a pace up to `since`. */
function dueOfRun(witnesses: readonly Series[], since: number, { start }: Traffic): number {
  const { first, last, minutes, step } = runOf(witnesses, since - STEADY.lookBack, STEADY.longestStep);
  const hasLasted = last - first >= STEADY.span || first - start <= step;
  // Calls that come in spells may be over by themselves.
  const isEven = minutes >= STEADY.minutes && step <= (1.5 * (last - first)) / (minutes - 1) + MINUTE;
  return isEven && hasLasted && since - last <= step + 2 * MINUTE ? last + MINUTE + 2 * step : Infinity;
}

/** The same for any one user among them, or for all together. Infinity if none was steady. */
function dueBy(witnesses: readonly Series[], since: number, traffic: Traffic): number {
  if (witnesses.length === 0) return Infinity;
  const byUser = groupBy(witnesses, ({ activity }) => activity.client.account);
  return least([witnesses, ...byUser.values()], (some) => dueOfRun(some, since, traffic));
}

/** The slice that would hide `own`, whose silence is `needed` long. `period` is how often it came. */
export function droppedWith(
  own: readonly Series[],
  { needed, period }: { needed: number; period: number },
  traffic: Traffic,
  isFault: Test,
): Dropped | undefined {
  const endedAt = lastSeenOf(own);
  const heard = new Map<string, boolean>();
  const isHeard = (user: string) =>
    heard.get(user) ?? heard.set(user, lastSeenOf(traffic.callsOf(user)) > endedAt + reach).get(user)!;
  const isIndependent = independentOf(
    own.map(({ key }) => key),
    isHeard,
  );
  // Whoever calls about the same objects may only have been answering.
  const written = new Set(own.filter(({ key }) => isWriteVerb(key.verb)).map(({ object }) => object));
  written.delete(null);
  const isOwn = new Set(own);
  const witnessesIn = (calls: readonly Series[]) => {
    const others = calls.filter(
      (one) => !isOwn.has(one) && isIndependent(one.key) && !written.has(one.object),
    );
    // Two faults may be fixed at one moment. Three that end together were not.
    const alike = others.filter((one) => Math.abs(one.lastSeen - endedAt) <= needed / 2 && isFault(one));
    return new Set(alike.map(({ key }) => key.user)).size > 1
      ? others
      : others.filter((one) => !isFault(one));
  };

  // The rule came into force before the next round was due.
  const reach = Math.min(1.2 * period + MINUTE / 2, needed / 2);
  const silentSince = (lastSeen: number) =>
    traffic.end - lastSeen >= needed / 2 ? lastSeen + reach : undefined;
  const dueOf = (calls: readonly Series[], since: number) =>
    dueBy(witnessesIn(calls), since - reach, traffic);
  const latest = own.filter(({ lastSeen }) => lastSeen > endedAt - needed);
  const slice = hidingSlice(latest, silentSince, traffic.silentCalls, (...at) => dueOf(...at) < Infinity);
  if (slice === undefined) return undefined;

  const calls = traffic.silentCalls(slice, Infinity)!;
  const from = lastSeenOf(calls);
  const removals = traffic.accepted('namespaces', ({ verb }) => verb === 'delete', from - needed);
  if (removals.some(({ key }) => key.name === slice.namespace)) return undefined;
  return { slice, from, isOverdue: traffic.end > dueOf(calls, from + reach) };
}

/** An activity's kind of call and its resource, or nothing for a path. */
const widestSlicesOf = rememberedByCall(({ verb, group, resource }): { id: string; slice: Slice }[] => {
  const kind = kindOfCall(verb);
  if (kind === undefined || resource === '') return [];
  return [
    { id: kind, slice: { kind } },
    { id: `${resource}.${group}`, slice: { group, resource } },
  ];
});

/** The kinds of call, and the resources, that are no longer logged though their steady callers go on. */
export function droppedForAll(traffic: Traffic, isFault: Test): Dropped[] {
  const lately = traffic.activities.filter(
    (one) => one.lastSeen >= traffic.end - 2 * STEADY.lookBack && widestSlicesOf(one).length > 0,
  );
  const groups = [0, 1].flatMap((index) =>
    [...groupBy(lately, (one) => widestSlicesOf(one)[index]!.id)]
      .map(([id, activities]) => ({ id, index, activities, from: lastSeenOf(activities) }))
      .filter(({ from }) => traffic.end - from >= SHORTEST_SILENCE && traffic.end - from <= STEADY.lookBack),
  );
  return groups
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .flatMap(({ index, activities, from }) => {
      const { slice } = widestSlicesOf(activities[0])[index]!;
      const callers = activities.filter(
        (one) =>
          one.client.lastSeen > from + SHORTEST_SILENCE / 2 &&
          one.activeMinutesSince(from - STEADY.lookBack) >= STEADY.minutes,
      );
      // One program may be done with a resource. No cluster is done with a whole kind of call.
      const needed = slice.kind ? 1 : 2;
      if (callers.length < needed) return [];
      const isMissed = (activity: Activity) => {
        const witnesses = activity.series.filter((one) => !isReaction(one.key) && !isFault(one));
        return traffic.end > dueBy(witnesses, from, traffic);
      };
      const missed = new Set(callers.filter(isMissed).map(({ client }) => client.account));
      return missed.size >= needed ? [{ slice, from, isOverdue: true }] : [];
    });
}
