// What holds a deletion up, and why the controller that should release it does not.
import {
  type Activity,
  type Client,
  type Culprit,
  MINUTE,
  resourceName,
  type Series,
  type View,
} from '@loopwatch/core/plugin-api';
import {
  allActivities,
  clientOf,
  distinct,
  isBuiltInKind,
  isRewrite,
  seriesSince,
} from '@loopwatch/core/rules';
import { isoTime, who } from '../words';
import { latestOf } from '../words/loops';

/** Kubernetes' own finalizers do their job: they wait for something that the deleting client has left in use. */
const OWN_FINALIZER = /^(kubernetes|orphan|foregroundDeletion)$|^([^/]*\.)?kubernetes\.io\//;
/** A running controller renews a lease or a watch within this time. */
const LONGEST_SILENCE = 10 * MINUTE;

export interface Obstacle {
  readonly finalizers: readonly string[];
  /** Resources, as `resource[.group]`. */
  readonly remaining: readonly string[];
}

/** The controller of the objects that remain, and what keeps it from acting. */
export interface Blocked {
  readonly user: string;
  readonly story: string;
  readonly remedy: string;
}

/** What the latest of these calls to name any says. */
export function obstacleIn(series: readonly Series[]): Obstacle | undefined {
  const telling = series.filter(({ key }) => key.details.finalizers?.length || key.details.remaining?.length);
  if (telling.length === 0) return undefined;
  const { finalizers = [], remaining = [] } = latestOf(telling).key.details;
  return { finalizers, remaining };
}

export function holderOf(finalizers: readonly string[]): Culprit | undefined {
  const [name] = distinct(finalizers.filter((finalizer) => !OWN_FINALIZER.test(finalizer)));
  return name === undefined ? undefined : { kind: 'finalizer', name };
}

const kindOf = ({ resource, group }: Activity) => (group === '' ? resource : `${resource}.${group}`);

/** Where the log does not say what remains, it is taken to be a custom resource. */
export function blockedController(
  view: View,
  { namespace, since, deleter }: { namespace: string; since: number; deleter: Client },
  { finalizers, remaining }: Obstacle,
): Blocked | undefined {
  if (finalizers.length > 0 && holderOf(finalizers) === undefined) return undefined;
  const mayRelease = (one: Activity) =>
    isRewrite(one) &&
    one.client.class === 'controller' &&
    one.client !== deleter &&
    (remaining.length > 0
      ? remaining.includes(kindOf(one))
      : !isBuiltInKind(one) && one.resource !== 'leases');
  const writes = seriesSince(allActivities(view).filter(mayRelease), -Infinity).filter(
    ({ key }) => key.namespace === namespace,
  );
  const denied = writes.filter((one) => one.outcome === 'denied' && one.lastSeen >= since);
  if (denied.length > 0) {
    const { key, activity } = latestOf(denied);
    const call = `${key.verb} ${resourceName(key)}`;
    return {
      user: key.user,
      story: `${who(activity.client)} is denied permission to ${call}, so it cannot remove its finalizer`,
      remedy: `Allow ${who(activity.client)} to ${call} again. If its role binding was in the namespace, it was deleted first.`,
    };
  }
  // One that had fallen silent long before may be a job that has nothing to do with it.
  const hasStopped = ({ lastSeen }: Client) =>
    lastSeen < view.now - LONGEST_SILENCE && lastSeen >= since - 3 * LONGEST_SILENCE;
  const abandoned = writes.filter((one) => hasStopped(clientOf(one)));
  if (abandoned.length === 0) return undefined;
  const { key, activity } = latestOf(abandoned);
  return {
    user: key.user,
    story: `${who(activity.client)}, which managed ${kindOf(activity)} there, has made no request since ${isoTime(activity.client.lastSeen)}`,
    remedy: `Run ${who(activity.client)} again until it has removed its finalizers, outside the namespace if that is being deleted.`,
  };
}
