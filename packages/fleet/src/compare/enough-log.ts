import { accountOf, type Anomaly, type ClusterSummary } from '@loopwatch/core';
import { sum } from '../collections';

/** What the slower detectors must see before they fire, by detector or by kind. */
const ROUNDS_TO_FIRE = new Map([
  ['hot-loop', 4],
  ['write-fight', 4],
  ['recreation', 5],
]);
const MINUTES_TO_FIRE = new Map([
  ['runaway', 15],
  ['webhook-failing-open', 10],
  ['rate-shift', 30],
]);
/** A list of clients this long may have been cut. */
const MANY_CLIENTS = 100;

function secondsToFire({ detector, kind, periodSeconds }: Anomaly): number {
  const of = (table: Map<string, number>) => table.get(kind) ?? table.get(detector) ?? 0;
  // A log may begin just after a round, and its last minute is only partly there.
  return of(ROUNDS_TO_FIRE) * (periodSeconds ?? 0) + of(MINUTES_TO_FIRE) * 60 + 60;
}

/** Whether the fault's users make too few requests in this log for the fault to be among them. */
function hasGoneQuiet({ users, cost }: Anomaly, { clients }: ClusterSummary): boolean {
  const accounts = users.map(accountOf);
  const own = clients.filter(({ user }) => accounts.includes(user));
  const atMost = own.length === 0 && clients.length >= MANY_CLIENTS ? clients.slice(-1) : own;
  return sum(atMost, ({ requestsPerMinute }) => requestsPerMinute) < cost.requestsPerDay / 1440 / 4;
}

/**
 * How long a later log must be for the lack of this anomaly to mean that the fault has gone. In a shorter one
 * the fault may be running, and only not yet named. Null if no length is enough.
 */
export function secondsToProveAbsent(anomaly: Anomaly, later: ClusterSummary): number | null {
  if (anomaly.quietSeconds === null || hasGoneQuiet(anomaly, later)) return anomaly.quietSeconds;
  return Math.max(anomaly.quietSeconds, secondsToFire(anomaly));
}
