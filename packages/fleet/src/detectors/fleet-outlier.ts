import type { Anomaly, ClusterSummary } from '@loopwatch/core';
import { distinct, groupBy, median, sum } from '../collections';
import { portableUsers } from '../incidents/cause';
import type { Census, Install } from '../incidents/census';
import type { FleetSettings } from '../settings';
import { logSeconds } from '../visibility';
import { fleetAnomaly } from './fleet-anomaly';

/** The usual cut-off for a modified z-score, and the factor that makes a median deviation comparable to it. */
const MIN_SCORE = 3.5;
const DEVIATIONS_PER_MAD = 1.4826;
/** A shorter log is mostly a start-up burst. */
const MIN_LOG_SECONDS = 10 * 60;
/** Clients' rates are means over this much log. */
const RATE_SECONDS = 60 * 60;

type Thresholds = FleetSettings['fleet']['outlier'];

/** All that one client does in one cluster. */
interface Load {
  readonly cluster: ClusterSummary;
  readonly installs: readonly Install[];
  readonly rate: number;
  /** What the cluster's other clients do. */
  readonly otherRate: number;
}

/** A client's work may follow its installs, the nodes or the cluster's activity. An outlier is one by each. */
const SIZES: readonly ((load: Load) => number)[] = [
  ({ installs }) => installs.length,
  ({ cluster }) => Math.max(1, cluster.nodes),
  ({ otherRate }) => Math.max(1, otherRate),
];

/** For one measure of size: the rate expected of a load, and the factor that peers commonly exceed it by. */
function fit(peers: readonly Load[], sizeOf: (load: Load) => number) {
  const logs = peers.map((load) => Math.log(load.rate / sizeOf(load)));
  const centre = median(logs);
  const spread = DEVIATIONS_PER_MAD * median(logs.map((value) => Math.abs(value - centre)));
  return { expected: (load: Load) => Math.exp(centre) * sizeOf(load), usual: Math.exp(MIN_SCORE * spread) };
}

function describe({ cluster, installs, rate, otherRate }: Load, expected: number, peers: number): Anomaly {
  const users = distinct(installs.map(({ user }) => user));
  const seconds = Math.min(RATE_SECONDS, logSeconds(cluster));
  const end = Date.parse(cluster.lastSeen ?? '');
  const ratio = Math.round(rate / expected);
  return fleetAnomaly({
    detector: 'fleet-outlier',
    cluster: cluster.name,
    users,
    agents: distinct(installs.map(({ agent }) => agent).filter(Boolean)),
    requests: Math.round((rate * seconds) / 60),
    firstSeen: new Date(end - seconds * 1000).toISOString(),
    lastSeen: new Date(end).toISOString(),
    summary:
      `${users[0]} makes ${Math.round(rate)} requests a minute, ${ratio} times what it makes in ${peers} ` +
      'other clusters, allowing for their size.',
    remedy:
      'See what the requests are with `loopwatch top --by user,verb,resource`, then compare the version ' +
      'and settings of this client with those in a cluster where it is quiet.',
    evidence: {
      requestsPerMinute: Math.round(rate),
      expectedPerMinute: Number(expected.toPrecision(3)),
      peers,
      nodes: cluster.nodes,
    },
    cost: { requestsPerDay: Math.round(rate * 1440), auditBytesPerDay: 0, share: rate / (rate + otherRate) },
  });
}

function outliersAmong(peers: readonly Load[], thresholds: Thresholds): Anomaly[] {
  if (peers.length <= thresholds.minPeers) return [];
  const fits = SIZES.map((sizeOf) => fit(peers, sizeOf));
  return peers
    .filter(({ rate }) => rate >= thresholds.minRequestsPerMinute)
    .filter((load) =>
      fits.every(({ expected, usual }) => load.rate / expected(load) >= Math.max(thresholds.minRatio, usual)),
    )
    .map((load) => describe(load, Math.max(...fits.map(({ expected }) => expected(load))), peers.length - 1));
}

/** Speaks only of clients whose traffic no other warning in that cluster explains. */
export function findOutliers(census: Census, known: readonly Anomaly[], thresholds: Thresholds): Anomaly[] {
  const warnings = groupBy(
    known.filter(({ severity }) => severity !== 'info'),
    ({ cluster }) => cluster,
  );
  const isExplained = (client: string, { cluster, firstSeen }: Anomaly) =>
    warnings
      .get(cluster)
      ?.some((other) => other.lastSeen >= firstSeen && portableUsers(other).includes(client));

  const clients = [...census.values()].flatMap((installs) => [
    ...groupBy(installs, ({ program }) => program).values(),
  ]);
  return clients.flatMap((everywhere) => {
    const loads = [...groupBy(everywhere, ({ cluster }) => cluster.name).values()]
      .map((installs): Load => {
        const { cluster } = installs[0];
        const rate = sum(installs, ({ requestsPerMinute }) => requestsPerMinute);
        return {
          cluster,
          installs,
          rate,
          otherRate: cluster.clients.reduce((rest, client) => rest + client.requestsPerMinute, -rate),
        };
      })
      .filter(({ cluster, rate }) => rate > 0 && logSeconds(cluster) >= MIN_LOG_SECONDS);
    // A cluster that logs reads is not busier than one that does not.
    const byPolicy = groupBy(loads, ({ cluster }) =>
      cluster.blindSpots.filter((spot) => spot === 'reads' || spot === 'writes').join(),
    );
    return [...byPolicy.values()]
      .flatMap((peers) => outliersAmong(peers, thresholds))
      .filter((outlier) => !isExplained(everywhere[0].portableUser, outlier));
  });
}
