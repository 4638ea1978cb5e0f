// What sort of call an activity or a series is, and where to find others.
import type { Activity, Series, View } from '../detector/view';
import { Trait } from '../requests/series-key';
import { gather } from './lists';
import { remembered } from './remembered';

export function has({ call }: Series, traits: number): boolean {
  return (call.traits & traits) !== 0;
}

/** A write that the server accepted and meant to store. */
export function tookEffect(series: Series): boolean {
  return series.outcome === 'success' && !has(series, Trait.dryRun);
}

export function isRewrite({ verb }: Activity): boolean {
  return verb === 'update' || verb === 'patch';
}

const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|networking|rbac\.authorization|storage|scheduling)\.k8s\.io)$/;

/** One of Kubernetes' own kinds, which keep their status in a subresource. A custom resource need not. */
export function isBuiltInKind({ group }: Activity): boolean {
  return BUILT_IN_GROUP.test(group);
}

export function isEvents({ group, resource }: Activity): boolean {
  return resource === 'events' && (group === '' || group === 'events.k8s.io');
}

/** Questions to the server, which are sent as creates and store nothing. */
export function isReview({ group, resource }: Activity): boolean {
  return resource.endsWith('reviews') && /^(authentication|authorization|security)\./.test(group);
}

export function isLeaderElection(series: Series): boolean {
  const { resource, verb } = series.activity;
  return (resource === 'leases' && verb !== 'list' && verb !== 'watch') || has(series, Trait.leaderElection);
}

export const allActivities = remembered((view: View): readonly Activity[] =>
  gather(view.clients, (client) => client.activities),
);

export const activeSince = (series: readonly Series[], since: number) =>
  series.filter(({ lastSeen }) => lastSeen >= since);

/** The series of these activities that had a request from `since` on. */
export function seriesSince(activities: readonly Activity[], since: number): Series[] {
  const found: Series[] = [];
  for (const activity of activities) {
    if (activity.lastSeen < since) continue;
    for (const series of activity.series) if (series.lastSeen >= since) found.push(series);
  }
  return found;
}
