import { productOf, SEVERITIES } from '@loopwatch/core';
import { groupBy, type Report, type ReportedCluster } from '@loopwatch/fleet';
import type { MetricsSettings } from '../settings';
import { family, type Family, isHistogram, type Sample, summed } from './family';
import { latencySamples, SERIES_PER_HISTOGRAM } from './latency';
import type { SpendingCounters } from './spending';

function ownerLabel(owner: string | null | undefined): { owner?: string } {
  return owner ? { owner } : {};
}

/** The most useful first, since the last are the first to be left out. */
function clusterFamilies(
  { clusters, anomalies }: Report,
  { topTalkers }: MetricsSettings,
  spending: readonly Family[],
): Family[] {
  const each = (samplesOf: (cluster: ReportedCluster) => Sample[]) =>
    clusters.flatMap((cluster) =>
      samplesOf(cluster).map(([labels, value]): Sample => [{ cluster: cluster.name, ...labels }, value]),
    );
  const open = anomalies
    .filter(({ state }) => state === 'open')
    .map(({ cluster, detector, severity, muted, owner }): Sample => [
      { cluster, detector, severity, muted: `${!!muted}`, ...ownerLabel(owner) },
      1,
    ]);
  // By rank, so that a shortage of series costs every cluster its quietest client first.
  const talkers = Array.from({ length: topTalkers }, (_, rank) =>
    each(({ clients }) =>
      clients
        .slice(rank, rank + 1)
        .map(({ user, agent, requestsPerMinute }) => [
          { user, agent: productOf(agent) },
          requestsPerMinute / 60,
        ]),
    ),
  ).flat();

  return [
    family(
      'cluster_info',
      'A cluster and its version.',
      each(({ version }) => [[{ version: version ?? '' }, 1]]),
    ),
    family(
      'cluster_last_event_timestamp_seconds',
      "The cluster's own clock.",
      each(({ lastSeen }) => (lastSeen ? [[{}, Date.parse(lastSeen) / 1000]] : [])),
    ),
    family('open_anomalies', 'Anomalies that are open.', summed(open)),
    family(
      'cluster_over_budget',
      'A cluster in which the memory budget may have hidden a fault.',
      each(({ overBudget }) => (overBudget ? [[{}, 1]] : [])),
    ),
    family(
      'cluster_detector_errors',
      'Times that a detector threw in a cluster.',
      each(({ detectorErrors }) => detectorErrors.map(({ detector, count }) => [{ detector }, count])),
    ),
    family(
      'cluster_unexplained_ratio',
      "The share of the cluster's judged requests that is neither part of a fault nor expected.",
      each(({ accounted, notJudged = 0, requests }) =>
        accounted && requests > notJudged
          ? [[{}, (accounted.unexplained - notJudged) / (requests - notJudged)]]
          : [],
      ),
    ),
    family(
      'cluster_approximate',
      "Whether the cluster's figures may differ from an exact count.",
      each(({ approximate }) => [[{}, Number(approximate)]]),
    ),
    family(
      'cluster_approximation',
      "Why the cluster's figures may differ from an exact count.",
      each(({ approximations }) => approximations.map((reason) => [{ reason }, 1])),
    ),
    family(
      'cluster_blind_spot',
      "A kind of event that the cluster's log has never held.",
      each(({ blindSpots }) => blindSpots.map((kind) => [{ kind }, 1])),
    ),
    family(
      'requests_total',
      'API requests, each counted once.',
      each(({ totals }) => totals.map(({ verb, outcome, requests }) => [{ verb, outcome }, requests])),
    ),
    ...spending,
    family(
      'client_requests_per_second',
      "The busiest clients' mean rates over the last hour of log.",
      talkers,
    ),
    family(
      'request_duration_seconds',
      'How long API requests took, without watches.',
      clusters.flatMap(latencySamples),
    ),
  ];
}

/** For each open incident and each of its owners, the clusters in which it is open. */
function incidentSamples({ anomalies, incidents }: Report, most: number): Sample[] {
  const open = groupBy(
    anomalies.filter(({ state, muted }) => state === 'open' && !muted),
    ({ incident }) => incident,
  );
  return incidents
    .filter(({ id }) => open.has(id))
    .slice(0, most)
    .flatMap(({ id, detector, severity, users: [user = ''] }) =>
      [...groupBy(open.get(id) ?? [], ({ owner }) => owner ?? '')].map(([owner, theirs]): Sample => {
        const { kind, name } = theirs[0].culprit;
        const culprit: { culprit?: string } = kind === 'client' ? {} : { culprit: name };
        const labels = { incident: id, detector, severity, user, ...ownerLabel(owner), ...culprit };
        return [labels, new Set(theirs.map(({ cluster }) => cluster)).size];
      }),
    );
}

function wholeFleetFamilies(report: Report, { topIncidents }: MetricsSettings): Family[] {
  const { clusters, incidents, mutes } = report;
  const open = incidents.filter(({ state, muted }) => state === 'open' && !muted);
  return [
    family('clusters', 'Clusters in the fleet.', clusters.length),
    family(
      'open_incidents',
      'Incidents that are open and not muted.',
      SEVERITIES.map((severity) => [
        { severity },
        open.filter((incident) => incident.severity === severity).length,
      ]),
    ),
    family(
      'incident_clusters',
      'Clusters in which an incident is open.',
      incidentSamples(report, topIncidents),
    ),
    family(
      'mutes',
      'Mutes in the config, by whether they match anything.',
      ['active', 'unmatched', 'expired'].map((state) => [
        { state },
        mutes.filter((mute) => mute.state === state).length,
      ]),
    ),
  ];
}

export function fleetFamilies(
  report: Report,
  settings: MetricsSettings,
  spending: SpendingCounters,
): Family[] {
  let room = settings.maxClusterSeries;
  let omitted = 0;
  const bounded = clusterFamilies(report, settings, spending.families(report.clusters)).map((whole) => {
    const unit = isHistogram(whole) ? SERIES_PER_HISTOGRAM : 1;
    const samples = whole.samples.slice(0, room - (room % unit));
    room -= samples.length;
    omitted += whole.samples.length - samples.length;
    return { ...whole, samples };
  });
  return [
    ...wholeFleetFamilies(report, settings),
    ...bounded,
    family('omitted_series', 'Series left out to keep within metrics.maxClusterSeries.', omitted),
  ];
}
