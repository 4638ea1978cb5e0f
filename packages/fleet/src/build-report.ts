import type { ClusterSummary, Discards } from '@loopwatch/core';
import { compareText, sum } from './collections';
import { findSilentClusters } from './detectors/cluster-silent';
import { findOutliers } from './detectors/fleet-outlier';
import { identifyCauses } from './incidents/cause';
import { takeCensus } from './incidents/census';
import { joinIncidents } from './incidents/incidents';
import { muteOf } from './mutes';
import { worstFirst } from './order';
import type { FleetSettings } from './settings';
import type { FleetMember, Notice, Report, ReportedAnomaly, ReportedCluster } from './types';
import { matchesWildcard } from './wildcard';

type Fleet = FleetSettings['fleet'];

/** Looks up what the configuration says of a cluster: each matching pattern in turn, then its own entry. */
function configuredFacts({ clusters }: Fleet) {
  const patterns = Object.entries(clusters).filter(([name]) => name.includes('*'));
  return (name: string): Fleet['clusters'][string] => {
    const matching = patterns.filter(([pattern]) => matchesWildcard(pattern, name)).map(([, facts]) => facts);
    const own = Object.hasOwn(clusters, name) ? clusters[name] : undefined;
    return [...matching, own ?? {}].reduce((a, b) => ({ ...a, ...b, labels: { ...a.labels, ...b.labels } }));
  };
}

function isForgotten({ heardAt }: FleetMember, { forgetAfterDays }: Fleet, now: number): boolean {
  if (heardAt === undefined || forgetAfterDays === undefined) return false;
  return now - Date.parse(heardAt) > forgetAfterDays * 86_400_000;
}

/** `now` is the wall clock in milliseconds. It only ends mutes and retires clusters. */
export function buildReport(
  clusterReports: readonly FleetMember[],
  discards: Discards,
  { fleet, mutes }: FleetSettings,
  now: number,
  notices: readonly Notice[] = [],
): Report {
  const factsOf = configuredFacts(fleet);
  const withFacts = (cluster: ClusterSummary): ReportedCluster => {
    const { version = cluster.version, labels = {} } = factsOf(cluster.name);
    return { ...cluster, version, labels };
  };
  const members = clusterReports
    .filter((member) => !factsOf(member.cluster.name).retired && !isForgotten(member, fleet, now))
    .sort((a, b) => compareText(a.cluster.name, b.cluster.name));
  const clusters = members.map(({ cluster }) => withFacts(cluster));
  const census = takeCensus(clusters);

  const detected = members.flatMap((member) => member.anomalies);
  const anomalies = identifyCauses([
    ...detected,
    ...findSilentClusters(members, fleet.silentAfterMinutes),
    ...findOutliers(census, detected, fleet.outlier),
  ])
    .map(([anomaly, incident]): ReportedAnomaly => ({
      ...anomaly,
      incident,
      muted: muteOf(anomaly, incident, mutes, now),
    }))
    .sort(worstFirst);

  return {
    input: {
      events: sum(clusterReports, ({ cluster }) => cluster.events),
      requests: sum(clusterReports, ({ cluster }) => cluster.requests),
      skipped: discards.skipped,
      rejected: sum(Object.values(discards.rejected), (count) => count),
      rejectedByReason: discards.rejected,
    },
    clusters,
    anomalies,
    incidents: joinIncidents(anomalies, census),
    notices,
  };
}
