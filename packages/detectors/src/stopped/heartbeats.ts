import {
  type Activity,
  type ApiObject,
  type Client,
  LOCK_RESOURCES,
  MINUTE,
  SECOND,
  type Series,
  serviceAccountOf,
  type View,
} from '@loopwatch/core/plugin-api';
import {
  allActivities,
  birthsIn,
  callerOf,
  familyOf,
  gather,
  greatest,
  groupBy,
  lastSeenOf,
  isBuiltIn,
  isLeaderElection,
  isNamedAfter,
  isRewrite,
  mayRemove,
  PODS,
  removes,
  runStartOf,
  seriesSince,
  tookEffect,
  writersOf,
} from '@loopwatch/core/rules';

/** It must have been steady for this long, or for a part of that if the log begins with it. */
const STEADY_FOR = { inLog: 5 * MINUTE, fromLogStart: 2 * MINUTE };
/** A pod is told to stop at most this long before it does. */
const GRACE = 2 * MINUTE;
/** A node is cordoned at most this long before it is shut down. */
const DRAIN = 30 * MINUTE;
/** A stop that is in doubt is asked about again for this long, and for as long as a gap lasts. */
const RETRIED = 10 * MINUTE;
const NODES = { group: '', resource: 'nodes' };

export interface Stop {
  readonly lastSeen: number;
  readonly period: number;
  readonly client: Client;
  readonly series: Series;
  readonly object: ApiObject;
}

export const isNode = ({ client }: Stop) => client.class === 'kubelet';

/** An API server's own lease marks its log, and is the witness's concern. */
const mayBeat = (activity: Activity) =>
  isRewrite(activity) && activity.client.class !== 'tool' && activity.client.account !== 'system:apiserver';

const beatingIn = (view: View) =>
  gather(LOCK_RESOURCES, (resource) => view.activitiesOn(resource).filter(mayBeat));

const mayEndPods = (activity: Activity) =>
  mayRemove(activity) ||
  (isRewrite(activity) && (activity.subresource === 'scale' || activity.resource === 'jobs'));

/** Whether somebody removed or scaled what ran it, and nothing was started in its place. */
function wasRetired({ series: { key }, client, lastSeen }: Stop, view: View): boolean {
  const namespace = serviceAccountOf(client.account)?.namespace ?? key.namespace;
  const from = lastSeen - GRACE;
  const isItsNamespace = (one: Series) =>
    one.key.resource === 'namespaces' && removes(one) && [namespace, key.namespace].includes(one.key.name);
  const endsItsPod = (one: Series) =>
    tookEffect(one) &&
    one.key.namespace === namespace &&
    (key.pod === '' || isNamedAfter(key.pod, one.key.name));
  const isSuccessor = (birth: Series) =>
    key.pod !== '' && birth.lastSeen >= from && familyOf(birth.key.name) === familyOf(key.pod);
  const endings = seriesSince(allActivities(view).filter(mayEndPods), from);
  if (endings.some(isItsNamespace)) return true;
  return endings.some(endsItsPod) && !birthsIn(view, PODS, namespace).some(isSuccessor);
}

function wasDrained({ object, lastSeen }: Stop, view: View): boolean {
  const isDeliberate = (one: Activity) =>
    one.subresource === '' && (!isBuiltIn(one.client) || one.verb === 'delete');
  return seriesSince(writersOf(view, NODES).filter(isDeliberate), lastSeen - DRAIN).some(
    ({ key }) => key.name === object.name,
  );
}

/** The program has begun another lock under a new name, or its pod holds one for each of its tasks. */
function beatsElsewhere({ client, series, lastSeen }: Stop, view: View): boolean {
  const own = beatingIn(view).filter((one) => one.client.account === client.account);
  const isInItsPlace = (one: Series) =>
    one.runStart(GRACE) >= lastSeen - GRACE ||
    (one.activity.client === client && callerOf(one) === callerOf(series));
  return seriesSince(own, lastSeen + GRACE).some((one) => isLeaderElection(one) && isInItsPlace(one));
}

/** A holder that lets go on purpose writes once more, out of step. */
function wasReleased({ series, lastSeen, period }: Stop): boolean {
  return lastSeen - series.recentTimes().at(-2)! < Math.min(period * 0.75, period - SECOND / 2);
}

function isAccountedFor(stop: Stop, view: View): boolean {
  const { client, series, object, lastSeen } = stop;
  // Another holder, a failing renewal or a deletion: something has become of it.
  const isSequel = (one: Series) => one !== series && one.lastSeen >= lastSeen - (removes(one) ? GRACE : 0);
  if (object.writes.some(isSequel)) return true;
  if (isNode(stop)) return wasDrained(stop, view);
  // Any ConfigMap may be rewritten for a while. It was a heartbeat if the whole program went with it.
  if (!isLeaderElection(series) && client.lastSeen > lastSeen + GRACE) return true;
  return wasReleased(stop) || wasRetired(stop, view) || beatsElsewhere(stop, view);
}

function stopOf(series: Series, view: View): Stop[] {
  const { object, lastSeen, activity } = series;
  const period = tookEffect(series) ? view.witness.periodOf(series) : undefined;
  if (object === null || period === undefined || view.isClaimed(series)) return [];
  // The pods that held it before count too: a restart just before the end must not hide it.
  const holders = object.writes.filter((one) => one.activity === activity && tookEffect(one));
  const since = runStartOf(holders, Math.max(GRACE, 3 * period));
  if (lastSeen - since < (since - view.logStart < MINUTE ? STEADY_FOR.fromLogStart : STEADY_FOR.inLog))
    return [];
  const stop = { lastSeen, period, client: activity.client, series, object };
  return isAccountedFor(stop, view) ? [] : [stop];
}

/** The heartbeats that the log has now shown to be silent for `needed`, for no reason that it gives. */
export function heartbeatsStoppedIn(view: View, needed: number): Stop[] {
  const silentSince = view.now - needed;
  const stops = seriesSince(beatingIn(view), view.witness.doubtfulSince(silentSince - RETRIED))
    .filter(({ lastSeen }) => lastSeen < silentSince)
    .flatMap((series) => stopOf(series, view))
    .sort((a, b) => (a.series.id < b.series.id ? -1 : 1));
  const together = groupBy(stops, ({ lastSeen }) => Math.floor(lastSeen / MINUTE));
  return [...together.values()].flatMap((own) => {
    const series = own.map((stop) => stop.series);
    const absence = {
      series,
      since: lastSeenOf(series),
      needed,
      period: greatest(own, ({ period }) => period),
    };
    return view.witness.doubtOf({ id: `stopped ${absence.since}`, ...absence }) === undefined ? own : [];
  });
}
