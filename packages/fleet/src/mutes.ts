import { type Anomaly, productOf } from '@loopwatch/core';
import type { Mute } from './settings';
import type { ReportedAnomaly } from './types';
import { matchesWildcard } from './wildcard';

/** All must match, so that a mute for one namespace does not hide a fault that has spread to others. */
function covers(pattern: string | undefined, values: readonly string[]): boolean {
  return pattern === undefined || (values.length > 0 && values.every((v) => matchesWildcard(pattern, v)));
}

export function muteOf(
  anomaly: Anomaly,
  incident: string,
  mutes: readonly Mute[],
  now: number,
): ReportedAnomaly['muted'] {
  const mute = mutes.find(
    ({ until, id, detector, cluster, user, agent, resource, namespace }) =>
      (until === undefined || now < Date.parse(until)) &&
      (id === undefined || id === anomaly.id || id === incident) &&
      covers(detector, [anomaly.detector]) &&
      covers(cluster, [anomaly.cluster]) &&
      covers(user, anomaly.users) &&
      (covers(agent, anomaly.agents) || covers(agent, anomaly.agents.map(productOf))) &&
      covers(resource, anomaly.resources) &&
      covers(namespace, anomaly.namespaces),
  );
  return mute ? { reason: mute.reason, until: mute.until ?? null } : null;
}
