import type { Anomaly, BlindSpot, ClusterSummary } from '@loopwatch/core';

function blindSpotOf(verb: string): BlindSpot {
  if (verb === 'watch') return 'watches';
  return verb === 'get' || verb === 'list' ? 'reads' : 'writes';
}

/** The blind spots of a cluster's log that would hide this fault, or a part of it, if it were there. */
export function hiddenBy({ verbs }: Anomaly, { blindSpots }: ClusterSummary): BlindSpot[] {
  return blindSpots.filter((spot) => verbs.some((verb) => blindSpotOf(verb) === spot));
}

/** How long a log ran. Minutes without an event do not count: the log may have been down. */
export function logSeconds({ firstSeen, lastSeen, minutes }: ClusterSummary): number {
  const span = firstSeen && lastSeen ? (Date.parse(lastSeen) - Date.parse(firstSeen)) / 1000 : 0;
  return Math.min(span, minutes * 60);
}
