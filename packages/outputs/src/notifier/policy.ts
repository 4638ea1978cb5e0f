import { createHash } from 'node:crypto';
import { severityRank, type Severity } from '@loopwatch/core';
import type { AffectedCluster, Incident, NotificationEvent, Notified } from '@loopwatch/fleet';

/** Spreading is marked once the clusters have doubled, by at least this many, and not more often than this. */
const FEWEST_NEW_CLUSTERS = 3;
const SPREAD_INTERVAL_MS = 30 * 60_000;

/** An incident as one receiver's routes see it. */
export interface Standing {
  /** Where it is open. */
  readonly open: readonly AffectedCluster[];
  /** Of those, the clusters that are not being read from a backlog. */
  readonly current: readonly AffectedCluster[];
}

function worst(clusters: readonly AffectedCluster[]): Severity {
  return clusters.some(({ severity }) => severity === 'critical') ? 'critical' : 'warning';
}

export function dueEvent(told: Notified | undefined, { open, current }: Standing, now: number) {
  if (told === undefined || told.event === 'resolved') return current.length > 0 ? 'opened' : undefined;
  if (open.length === 0) return 'resolved';
  // What is still queued will go with the latest facts.
  if (!told.delivered) return undefined;
  if (severityRank(worst(current)) > severityRank(told.severity)) return 'worsened';
  const hasSpread = current.length >= Math.max(2 * told.clusters, told.clusters + FEWEST_NEW_CLUSTERS);
  return hasSpread && now - Date.parse(told.at) >= SPREAD_INTERVAL_MS ? 'spread' : undefined;
}

export function nextNotification(
  receiver: string,
  incident: Incident,
  told: Notified | undefined,
  event: NotificationEvent,
  { open, current }: Standing,
  now: number,
): Notified {
  // Chained from the one before, so that two owners who decide the same thing give it the same id.
  const chain = JSON.stringify([receiver, incident.id, told?.id ?? incident.openedAt, event]);
  const before = event === 'opened' ? undefined : told;
  return {
    receiver,
    id: `msg_${createHash('sha256').update(chain).digest('hex').slice(0, 24)}`,
    event,
    severity: before?.severity === 'critical' ? 'critical' : worst(current),
    clusters: Math.max(before?.clusters ?? 0, open.length),
    at: new Date(now).toISOString(),
    delivered: false,
  };
}
