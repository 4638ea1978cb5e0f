import type { Severity } from '@loopwatch/core';
import type { Incident, ReportedAnomaly } from '@loopwatch/fleet';
import type { PageData } from '../page-data';
import { count, timeSpan, whole } from './quantities';

const WORST_FIRST: readonly Severity[] = ['critical', 'warning', 'info'];

/** Such as "1 critical, 3 warnings (2 resolved), 1 muted". */
function tally(findings: readonly (Incident | ReportedAnomaly)[]): string {
  const parts = WORST_FIRST.flatMap((severity) => {
    const all = findings.filter((finding) => !finding.muted && finding.severity === severity);
    if (all.length === 0) return [];
    const resolved = all.filter(({ state }) => state === 'resolved').length;
    const total = count(all.length, severity, severity === 'warning' ? 'warnings' : severity);
    return resolved > 0 ? `${total} (${whole(resolved)} resolved)` : total;
  });
  const muted = findings.filter((finding) => finding.muted).length;
  return [...parts, ...(muted > 0 ? [`${whole(muted)} muted`] : [])].join(', ');
}

/** What was found, and what was read to find it. One cluster has anomalies, and a fleet has incidents. */
export function overviewOf({ input, clusters, anomalies, incidents }: Omit<PageData, 'live'>) {
  const [first] = clusters;
  const subject =
    first && clusters.length === 1
      ? `cluster ${first.name}${first.version ? ` (${first.version})` : ''}`
      : count(clusters.length, 'cluster');
  const found =
    clusters.length > 1
      ? `${count(incidents.length, 'incident')} in ${subject}: ${tally(incidents)}`
      : `${count(anomalies.length, 'anomaly', 'anomalies')} in ${subject}: ${tally(anomalies)}`;

  const times = clusters.flatMap(({ firstSeen, lastSeen }) =>
    firstSeen && lastSeen ? [firstSeen, lastSeen] : [],
  );
  const [from] = times.sort();
  const span = from ? `, ${timeSpan(from, times.at(-1) ?? from)}` : '';
  return {
    found: anomalies.length > 0 ? found : `No anomaly in ${subject}`,
    read: `${count(input.requests, 'request')} from ${count(input.events, 'event')}${span}`,
  };
}
