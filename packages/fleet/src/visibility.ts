import type { Anomaly, BlindSpot, ClusterSummary } from '@loopwatch/core';

const ABOUT_FAILURES = new Set(['rbac-denial', 'error-loop', 'throttled']);

function blindSpotOf(verb: string): BlindSpot {
  if (verb === 'watch') return 'watches';
  return verb === 'get' || verb === 'list' ? 'reads' : 'writes';
}

/** The blind spots of a cluster's log that would hide this fault, or a part of it, if it were there. */
export function hiddenBy(
  { detector, verbs }: Pick<Anomaly, 'detector' | 'verbs'>,
  { blindSpots }: ClusterSummary,
): BlindSpot[] {
  const needed = new Set(verbs.map(blindSpotOf));
  if (ABOUT_FAILURES.has(detector)) needed.add('errors');
  return blindSpots.filter((spot) => needed.has(spot));
}

/** How long a log ran. Minutes without an event do not count: the log may have been down. */
export function logSeconds({ firstSeen, lastSeen, minutes }: ClusterSummary): number {
  const span = firstSeen && lastSeen ? (Date.parse(lastSeen) - Date.parse(firstSeen)) / 1000 : 0;
  return Math.min(span, minutes * 60);
}
