import { severityRank } from '@loopwatch/core';
import { type AffectedCluster, type Incident, matchesWildcard, type ReportedCluster } from '@loopwatch/fleet';
import type { NotificationSettings, Route } from '../settings';

export type Labels = ReportedCluster['labels'];

export function routesTo(receiver: string, { routes }: NotificationSettings): Route[] {
  if (routes.length === 0) return [{ receiver, minSeverity: 'warning', clusterLabels: {} }];
  return routes.filter((route) => route.receiver === receiver);
}

function hasLabels(labels: Labels, wanted: Labels): boolean {
  return Object.entries(wanted).every(
    ([name, pattern]) => Object.hasOwn(labels, name) && matchesWildcard(pattern, labels[name] ?? ''),
  );
}

/** The clusters in which an incident is open and of concern to these routes. */
export function routedClusters(
  incident: Incident,
  routes: readonly Route[],
  labelsOf: (cluster: string) => Labels,
): AffectedCluster[] {
  if (incident.muted) return [];
  const candidates = routes.filter(({ detectors = ['*'] }) =>
    detectors.some((pattern) => matchesWildcard(pattern, incident.detector)),
  );
  return incident.clusters.filter(
    ({ name, state, severity }) =>
      state === 'open' &&
      candidates.some(
        ({ minSeverity, clusterLabels }) =>
          severityRank(severity) >= severityRank(minSeverity) && hasLabels(labelsOf(name), clusterLabels),
      ),
  );
}
