// Other writers: who else writes an object, and what a write may be the answer to.
import type { Activity, ApiObject, Series, View } from '../detector/view';
import { MINUTE } from '../time';
import { heartbeatOf } from '../witness/heartbeats';
import { rhythmOf } from './cadence';
import { allActivities, isBuiltInKind, isRewrite, tookEffect } from './calls';
import { creates, isTaskKind, storesObjects } from './life-cycle';
import { gather, groupBy, sum } from './lists';
import { requestsSince } from './pace';
import { remembered } from './remembered';

/** A leader lock or two and a status note. A pod that rewrites more is not sending heartbeats. */
const MOST_HEARTBEAT_OBJECTS = 3;
/** Up to this many writes a minute, a heartbeat need not keep time. */
const SLOW_HEARTBEAT = 6;
const WRITES_EXAMINED = 4;
/** A pod's start shows as about this many status writes on the objects above it. */
const WRITES_PER_CHANGE = { builtIn: 6, other: 3 };

/** A renewal: the writes change something, and nobody else writes the same part of the object between them. */
export function isRenewedByHolder(series: Series, now: number): boolean {
  const writes = series.recent(WRITES_EXAMINED);
  const [first, last] = [writes[0], writes.at(-1)];
  if (series.object === null || !first || !last) return false;
  const hasVersions = last.version !== 0 || last.resultVersion !== 0;
  if (
    first !== last &&
    hasVersions &&
    first.version === last.version &&
    first.resultVersion === last.resultVersion
  )
    return false;
  // A leader that has handed over is no rival, as it has stopped.
  const isRival = (other: Series) =>
    other !== series &&
    other.lastSeen > first.time &&
    other.outcome === 'success' &&
    other.activity.subresource === series.activity.subresource &&
    other.countSince(Math.max(first.time, now - 2 * MINUTE)) > 1 &&
    series.countSince(now - 2 * MINUTE) >= Math.min(writes.length, 2);
  return !series.object.writes.some(isRival);
}

/** A renewal in an object that was not made for it. It keeps time, and its pod has only a few. */
export function isHeartbeat(series: Series, now: number): boolean {
  const { user, pod, address } = series.key;
  const isAlike = (other: Series) =>
    other.key.pod === pod && other.key.address === address && other.key.user === user;
  let objects = 0;
  for (const other of series.activity.changedWithAtLeast(3)) {
    if (tookEffect(other) && isAlike(other) && ++objects > MOST_HEARTBEAT_OBJECTS) return false;
  }
  if (!isRenewedByHolder(series, now)) return false;
  if (series.countSince(now - MINUTE) <= SLOW_HEARTBEAT) return true;
  return rhythmOf(series.recentTimes()).isSteady || heartbeatOf(series) !== undefined;
}

/** A custom resource that stands for a task, and was made within the horizon, keeps changing. */
export function reportsOnTask(series: Series, now: number): boolean {
  const { activity } = series;
  if (!isTaskKind(activity) || isBuiltInKind(activity)) return false;
  return series.object?.writes.some(creates) === true && isRenewedByHolder(series, now);
}

function makesOrRemoves(activity: Activity): boolean {
  const { verb, subresource } = activity;
  return (verb === 'create' || verb === 'delete') && subresource === '' && storesObjects(activity);
}

const isWork = (activity: Activity) =>
  makesOrRemoves(activity) || (activity.resource === 'pods' && isRewrite(activity));

/** An activity's series by namespace, as of one minute. */
const workOf = remembered<View, (activity: Activity) => Map<string, Series[]>>(() =>
  remembered(({ series }) => groupBy(series, ({ key }) => key.namespace)),
);

const everyonesWork = remembered((view: View) => allActivities(view).filter(isWork));

/**
 * Whether `writes` writes of an object since `since` are in proportion to work that they may report or ask for.
 * Kubernetes' own controllers report on a whole namespace. Others report on the object's spec, and on what they
 * and its other writers make and remove.
 */
export function followsWork(
  view: View,
  activity: Activity,
  object: ApiObject,
  since: number,
  writes: number,
) {
  const { client, subresource } = activity;
  const isBuiltIn = client.class === 'control-plane' || client.class === 'kubelet';
  // A custom resource, such as a workflow, may keep its progress in the main object.
  const mayHoldStatus = subresource === '' && !isBuiltInKind(activity) && activity.resource !== 'leases';
  if (!isBuiltIn && subresource !== 'status' && !mayHoldStatus) return false;

  const others = object.writes.filter(
    (one) => one.activity.client !== client && one.lastSeen >= since && tookEffect(one),
  );
  // In the main object, another's write may just as well be what this one undoes.
  const specChanges =
    isBuiltIn || !mayHoldStatus ? others.filter((one) => one.activity.subresource !== 'status') : [];
  const partners = others.map((one) => one.activity.client).filter((one) => one.class === 'controller');
  const sources = isBuiltIn
    ? everyonesWork(view)
    : gather([...new Set([client, ...partners])], (one) => one.activities.filter(makesOrRemoves));

  let needed =
    writes / WRITES_PER_CHANGE[isBuiltIn ? 'builtIn' : 'other'] - requestsSince(specChanges, since);
  for (const source of sources) {
    if (needed <= 0) break;
    if (source.lastSeen < since) continue;
    const work = object.namespace === '' ? source.series : workOf(view)(source).get(object.namespace);
    needed -= sum(work ?? [], (one) =>
      tookEffect(one) && one.object !== object ? one.countSince(since) : 0,
    );
  }
  return needed <= 0;
}
