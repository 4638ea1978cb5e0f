import type { ClientSummary, ClusterSummary } from '../report';
import { HOUR, isoTime } from '../time';
import type { ClientCounter } from '../windows/groups';
import type { History } from '../windows/history';
import type { SeriesCounter } from '../windows/series-counter';
import { blindSpots, type Totals, totalsByVerb } from './totals';

const MOST_CLIENTS = 200;
const KUBELETS = 'system:node:*';

function latestAgent(client: ClientCounter): string {
  const isLatest = (counter: { lastSeen: number }) => counter.lastSeen === client.lastSeen;
  const latest = client.activities.filter(isLatest).flatMap((activity) => activity.held.filter(isLatest));
  return latest.map((series) => series.key.agent).sort()[0] ?? client.product;
}

export function summariseClients(history: History): ClientSummary[] {
  const since = history.total.lastSeen - HOUR;
  const minutes = history.total.activeMinutesSince(since);
  return history.clients
    .map((client) => ({ client, requests: client.countSince(since) }))
    .filter(({ requests }) => requests > 0)
    .sort((a, b) => b.requests - a.requests || (a.client.id < b.client.id ? -1 : 1))
    .slice(0, MOST_CLIENTS)
    .map(({ client, requests }) => ({
      user: client.account,
      agent: latestAgent(client),
      requestsPerMinute: Number((requests / minutes).toPrecision(3)),
    }));
}

export function countNodes(history: History): number {
  const kubelets = history.clients.filter((client) => client.account === KUBELETS);
  const series: SeriesCounter[] = kubelets
    .flatMap((client) => client.activities)
    .flatMap((activity) => activity.series);
  return new Set(series.map(({ key }) => key.user)).size;
}

export function summariseCluster(
  name: string,
  totals: Totals,
  { clients, nodes, detectorErrors }: Pick<ClusterSummary, 'clients' | 'nodes' | 'detectorErrors'>,
): ClusterSummary {
  return {
    name,
    version: totals.version,
    events: totals.events,
    requests: totals.requests,
    blindSpots: blindSpots(totals),
    approximate: totals.approximations.length > 0,
    approximations: totals.approximations,
    firstSeen: totals.firstSeen === null ? null : isoTime(totals.firstSeen),
    lastSeen: totals.lastSeen === null ? null : isoTime(totals.lastSeen),
    minutes: totals.minutes,
    clients,
    nodes,
    totals: totalsByVerb(totals),
    detectorErrors,
  };
}
