import { MINUTE, resourceName, type Series, Trait } from '@loopwatch/core/plugin-api';
import { has, isLeaderElection } from './calls';
import { isAnonymous, isKubelet } from './clients';
import { distinct, greatest, groupBy } from './lists';
import {
  lastBefore,
  latestRun,
  LONGEST_BACK_OFF,
  mergedTimes,
  type Rhythm,
  rhythmOf,
  type Run,
} from './rhythm';
import type { Permission } from './role';

const SHORTEST_QUIET = 5 * MINUTE;
const MOST_NAMES_IN_RULE = 5;

/** One permission that a client lacks or lacked. */
export interface Denial extends Run, Rhythm {
  readonly id: string;
  readonly series: readonly Series[];
  /** The same call has succeeded since. */
  readonly isGranted: boolean;
  readonly stillDenied: boolean;
}

/** The identity that RBAC judged. */
export function subjectOf({ key, activity }: Series): string {
  return key.impersonated || activity.client.account;
}

/** Probes and load balancers ask for health paths without credentials. */
export function isDenied(series: Series): boolean {
  return series.outcome === 'denied' && !(series.key.resource === '' && isAnonymous(series.key.user));
}

/** A kubelet is briefly refused each object that leaves its node, so only one node and object add up. */
function permissionOf({ key, activity }: Series): string {
  const node = isKubelet(activity.client) ? ` ${key.name} ${key.user}` : '';
  return `${resourceName(key)} ${key.verb} ${key.namespace}${node}`;
}

export function denialsAmong(denied: readonly Series[], now: number): Denial[] {
  const byPermission = groupBy(denied, permissionOf);
  return distinct(byPermission.keys()).map((id) => {
    const all = byPermission.get(id)!;
    const calls = new Set(
      all.map(({ key }) => `${key.user} ${key.impersonated} ${key.namespace} ${key.name}`),
    );
    const allowed = [...new Set(all.map(({ activity }) => activity))]
      .flatMap((activity) => activity.series)
      .filter(({ outcome }) => outcome !== 'denied' && outcome !== 'unknown' && outcome !== 'throttled')
      .filter(
        ({ key }) =>
          calls.has(`${key.user} ${key.impersonated} ${key.namespace} ${key.name}`) ||
          isNamedCreate(key, all),
      );
    const lastDenied = greatest(all, (series) => series.lastSeen);
    const run = latestRun(
      all,
      LONGEST_BACK_OFF,
      greatest(allowed, (series) => lastBefore(series, lastDenied)),
    );
    const series = all.filter((one) => one.lastSeen >= run.since);
    const rhythm = rhythmOf(mergedTimes(series, run.since));
    const isGranted = allowed.some((one) => one.lastSeen > lastDenied);
    const stillDenied = !isGranted && now - lastDenied < Math.max(SHORTEST_QUIET, 3 * rhythm.longestGap);
    return { id, series, isGranted, stillDenied, ...run, ...rhythm };
  });
}

/** A refused create is logged without its name, and an accepted one with it. */
function isNamedCreate(key: Series['key'], [denied]: readonly Series[]): boolean {
  return key.verb === 'create' && denied!.key.name === '' && key.namespace === denied!.key.namespace;
}

/** What to grant so that the refused calls go through. */
export function permissionsFor({ series }: Denial): Permission[] {
  const { verb, group, resource, subresource, namespace } = series[0]!.key;
  const names = distinct(series.map(({ key }) => key.name));
  const canName = resource === '' || (names.length <= MOST_NAMES_IN_RULE && !names.includes(''));
  const permission = {
    verb,
    group,
    resource: subresource ? `${resource}/${subresource}` : resource,
    namespace: resource === 'namespaces' ? '' : namespace,
    names: canName ? names : [],
  };
  // An election reads its lock first, and will go on to create and renew it. A create cannot be limited by name.
  if (verb === 'get' && series.some(isLeaderElection)) {
    return [permission, { ...permission, verb: 'update' }, { ...permission, verb: 'create', names: [] }];
  }
  // An informer lists first, so it has not yet asked for the watch that it will also need.
  const isInformer = verb === 'list' && series.some((one) => has(one, Trait.cached));
  return isInformer ? [permission, { ...permission, verb: 'watch' }] : [permission];
}
