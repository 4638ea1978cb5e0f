// A client keeps to one API server. When that server's log fails, all its clients fall silent at one moment.
import type { Activity, Client, Series } from '../detector/view';
import { mayRemove } from '../features/life-cycle';
import { gather } from '../features/lists';
import { serviceAccountOf } from '../requests/identity';
import { MINUTE, SECOND } from '../time';
import { heartbeatOf } from './heartbeats';
import { runOf } from './runs';
import type { Traffic } from './traffic';

const API_SERVER = 'system:apiserver';
/** A caller is missed after this many of its pauses, and a hole is believed once it is this old. */
const MISSED_AFTER = { pauses: 2.5, time: MINUTE };
const STEADY = { minutes: 4, fromLogStart: 3, lookBack: 10 * MINUTE, longestStep: 2 * MINUTE };
/** A pod is told to stop at most this long before it does. */
const GRACE = 2 * MINUTE;
/** A new API server starts within this long of the one that it replaces. */
const HANDOVER = 15 * MINUTE;
/** So many callers do not stop at one moment by chance. */
const CROWD = 3;
const MOST_NAMED = 20;

/** A lease or a client that was steady until `lastSeen`, and was due again within `pause`. */
interface Missed {
  readonly id: string;
  readonly role: 'server' | 'node' | 'leader' | 'client';
  readonly series: Series;
  readonly lastSeen: number;
  readonly pause: number;
}

export interface Hole {
  readonly from: number;
  readonly reason: string;
  /** The leases and clients whose return will end it. */
  readonly missed: string[];
}

function roleOf({ account, class: clientClass }: Client): Missed['role'] {
  if (account === API_SERVER) return 'server';
  return clientClass === 'kubelet' ? 'node' : 'leader';
}

function missedLeases(traffic: Traffic, since: number): Missed[] {
  const missed: Missed[] = [];
  for (const activity of traffic.renewals) {
    for (const series of activity.series) {
      const { lastSeen } = series;
      if (lastSeen < since || traffic.end - lastSeen < MISSED_AFTER.time / 2) continue;
      const { object } = series;
      if (!object || object.writes.some((one) => one.lastSeen > lastSeen)) continue;
      const pause = heartbeatOf(series)?.period;
      if (pause !== undefined)
        missed.push({ id: object.id, role: roleOf(activity.client), series, lastSeen, pause });
    }
  }
  return missed;
}

/** People, pipelines and Kubernetes' own controllers work in spells, so their silence tells nothing. */
function silentClients({ clients, end }: Traffic, since: number): Client[] {
  const latest = end - MISSED_AFTER.pauses * MINUTE;
  return clients.filter(
    (one) => one.class === 'controller' && one.lastSeen >= since && one.lastSeen <= latest,
  );
}

function missedClients(silent: readonly Client[], traffic: Traffic): Missed[] {
  return gather(silent, (client): Missed[] => {
    const { id, lastSeen } = client;
    const { first, minutes, step } = runOf([client], lastSeen - STEADY.lookBack, STEADY.longestStep);
    if (minutes < (first < traffic.start + step ? STEADY.fromLogStart : STEADY.minutes)) return [];
    const [series] = client.activities
      .filter((activity) => activity.lastSeen === lastSeen)
      .flatMap((activity) => activity.series.filter((one) => one.lastSeen === lastSeen))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    return series ? [{ id, role: 'client', series, lastSeen, pause: step }] : [];
  });
}

const wasDueAt = (time: number) => (one: Missed) =>
  one.lastSeen <= time && time <= one.lastSeen + 1.2 * one.pause + SECOND;

/** Tests whether the log shows why a caller went: its pod or namespace was removed, or its node was found dead. */
function explainedIn(traffic: Traffic, since: number): (missed: Missed) => boolean {
  const marksNodes = ({ verb, resource, subresource, client }: Activity) =>
    resource === 'nodes' && subresource === 'status' && verb !== 'get' && client.class === 'control-plane';
  const writes = gather(['pods', 'namespaces', 'nodes'], (resource) =>
    traffic.accepted(resource, (one) => mayRemove(one) || marksNodes(one), since - GRACE),
  );
  const signs = new Set<string>();
  for (const { key } of writes) {
    signs.add(`${key.resource} ${key.name}`);
    if (key.resource === 'pods') signs.add(`pods in ${key.namespace}`);
  }
  return ({ role, series: { key } }) => {
    if (role === 'node') return signs.has(`nodes ${key.name}`);
    const home = serviceAccountOf(key.user)?.namespace;
    return signs.has(`namespaces ${home}`) || signs.has(key.pod ? `pods ${key.pod}` : `pods in ${home}`);
  };
}

/** Why these callers' silence is the log's, if it is. */
function reasonFor(all: readonly Missed[], from: number, traffic: Traffic): string | undefined {
  const leasesOf = (role: Missed['role']) =>
    traffic.renewals.filter(({ client }) => roleOf(client) === role).flatMap(({ series }) => series);
  const isRenewed = (series: Series) => series.lastSeen > from + MISSED_AFTER.time / 2;
  const servers = leasesOf('server').filter(isRenewed);
  const isNew = (series: Series) =>
    series.runStart(HANDOVER) > Math.max(from - HANDOVER, traffic.start + GRACE);
  if (all.filter(({ role }) => role === 'server').length > servers.filter(isNew).length)
    return "an API server's own lease is missing, and so is the rest of its log";

  const isExplained = explainedIn(traffic, from);
  const allNodes = all.filter(({ role }) => role === 'node');
  const nodes = allNodes.filter((node) => !isExplained(node)).length;
  // What ran on a node stops with it.
  if (nodes < allNodes.length / 2) return undefined;
  const programs = all.filter((one) => (one.role === 'leader' || one.role === 'client') && !isExplained(one));
  const countOf = (missed: readonly Missed[], nameOf = (user: string) => user) =>
    new Set(missed.map(({ series }) => nameOf(series.key.user))).size;
  const leaders = programs.filter(({ role }) => role === 'leader');
  const homes = countOf(leaders, (user) => serviceAccountOf(user)?.namespace ?? user);

  const isEveryServerLogged = new Set(servers.map(({ object }) => object)).size > 1;
  const isCrowd = isEveryServerLogged
    ? nodes === 0 && countOf(leaders) >= CROWD
    : (nodes === 0 && homes > 1) || (programs.length > 0 && nodes + countOf(programs) >= CROWD);
  if (isCrowd) return "unrelated clients fell silent together, as when one API server's log is missing";
  const isEveryNode = nodes >= CROWD && !leasesOf('node').some(isRenewed);
  return isEveryNode ? "every node's lease is missing, and no node was marked as down" : undefined;
}

/** The holes that began from `since` on and are still open. Nobody is missed for the time before `resumedAt`. */
export function findHoles(traffic: Traffic, since: number, resumedAt: number): Hole[] {
  const leases = missedLeases(traffic, since - STEADY.longestStep);
  const clients = silentClients(traffic, since - STEADY.longestStep);
  if (leases.length === 0 && clients.length < CROWD) return [];
  const pausesOf = ({ lastSeen, pause }: Missed) => (traffic.end - Math.max(lastSeen, resumedAt)) / pause;
  const overdue = [...leases, ...missedClients(clients, traffic)].filter(
    (one) => pausesOf(one) > MISSED_AFTER.pauses,
  );
  if (leases.length === 0 && overdue.length < CROWD) return [];
  let left = overdue.filter((one) => !traffic.mayLose(pausesOf(one)));
  const holes: Hole[] = [];
  while (left.length > 0) {
    const moments = [...new Set(left.map(({ lastSeen }) => Math.ceil(lastSeen / SECOND) * SECOND))];
    const [{ from, missed }] = moments
      .map((moment) => ({ from: moment, missed: left.filter(wasDueAt(moment)) }))
      .sort((a, b) => b.missed.length - a.missed.length || a.from - b.from) as [
      { from: number; missed: Missed[] },
    ];
    left = left.filter((one) => !wasDueAt(from)(one));
    const servers = missed.filter(({ role }) => role === 'server');
    const isTooNew = traffic.end - Math.max(from, resumedAt) < MISSED_AFTER.time;
    if (from < since || isTooNew || (missed.length === 1 && servers.length === 0)) continue;
    const reason = reasonFor(missed, from, traffic);
    const ids = (servers.length > 0 ? servers : missed).map(({ id }) => id);
    if (reason) holes.push({ from, reason, missed: ids.sort().slice(0, MOST_NAMED) });
  }
  return holes;
}

/** When half of those that a hole took were back, if they are. */
export function endOfHole({ from, missed }: Omit<Hole, 'reason'>, traffic: Traffic): number | undefined {
  const leases = traffic.accepted('leases', ({ verb }) => verb !== 'get', from + SECOND);
  const heard = [
    ...leases.map((series) => ({ id: series.object?.id ?? '', counter: series })),
    ...traffic.clients.map((client) => ({ id: client.id, counter: client })),
  ].filter(({ id, counter }) => counter.lastSeen > from && missed.includes(id));
  if (new Set(heard.map(({ id }) => id)).size * 2 < missed.length) return undefined;
  const starts = heard.map(({ counter }) => counter.runStart(MINUTE / 2)).filter((start) => start > from);
  return Math.min(traffic.end, ...starts);
}
