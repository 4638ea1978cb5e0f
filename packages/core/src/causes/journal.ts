import type { Series, View } from '../detector/view';
import { rememberedByCall } from '../features/remembered';
import { isWriteVerb } from '../requests/identity';
import { Trait } from '../requests/series-key';
import { HOUR, MINUTE } from '../time';
import { type Change, changesIn } from './change';

/** The slowest detectors take over an hour to report a fault, and only then is its cause looked for. */
const KEPT_FOR = 3 * HOUR;
const SWEEP_EVERY = 10 * MINUTE;
export const MOST_CHANGES = 400;
/** A full journal is cut to this share, so that it is not sorted again in every minute. */
const KEPT_SHARE = 0.75;

const RESOURCES_BY_GROUP = new Map<string, readonly string[]>([
  ['', ['namespaces', 'resourcequotas']],
  ['rbac.authorization.k8s.io', ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings']],
  [
    'admissionregistration.k8s.io',
    [
      'mutatingwebhookconfigurations',
      'validatingwebhookconfigurations',
      'mutatingadmissionpolicies',
      'mutatingadmissionpolicybindings',
      'validatingadmissionpolicies',
      'validatingadmissionpolicybindings',
    ],
  ],
  ['apiextensions.k8s.io', ['customresourcedefinitions']],
  ['apiregistration.k8s.io', ['apiservices']],
  ['policy', ['poddisruptionbudgets']],
  ['flowcontrol.apiserver.k8s.io', ['flowschemas', 'prioritylevelconfigurations']],
  ['autoscaling', ['horizontalpodautoscalers']],
]);
/** These break others only by going. */
const MISSED_WHEN_DELETED = new Set(['serviceaccounts', 'priorityclasses', 'runtimeclasses']);

/** What a checkpoint holds. */
export interface StoredJournal {
  changes: Change[];
  /** The API server's versions, oldest first. The first one's time is only when the log showed it. */
  versions: { version: string; time: number }[];
}

const isJournaled = rememberedByCall(({ verb, group, resource, subresource }) => {
  if (subresource !== '' || !isWriteVerb(verb)) return false;
  if (verb === 'delete' && MISSED_WHEN_DELETED.has(resource)) return true;
  return RESOURCES_BY_GROUP.get(group)?.includes(resource) ?? false;
});

/** Of a namespace's labels, only Pod Security's refuses anything. An apply or an update may set any label. */
function leavesPolicyAlone({ key }: Series): boolean {
  if (key.resource !== 'namespaces' || key.verb !== 'patch' || (key.traits & Trait.body) === 0) return false;
  const isByKubectl = /^kubectl-(?:annotate|label|patch|edit|client-side-apply)$/.test(key.fieldManager);
  return (key.traits & Trait.patchesEnforceLabel) === 0 && (key.enforceLabel === null || isByKubectl);
}

/** A cluster's recent writes to what decides whether a call is served. */
export class Journal {
  constructor(readonly stored: StoredJournal = { changes: [], versions: [] }) {}

  /** Call once for each minute. */
  observe({ changed, now, version }: View): void {
    const { stored } = this;
    if (now % SWEEP_EVERY === 0) stored.changes = stored.changes.filter(({ time }) => now - time <= KEPT_FOR);
    for (const activity of changed) {
      if (isJournaled(activity)) this.add(activity.changed, now - MINUTE);
    }
    if (stored.changes.length > MOST_CHANGES) this.shorten();
    // While servers are upgraded in turn, two versions alternate.
    if (version !== null && !stored.versions.some((known) => known.version === version)) {
      stored.versions = [...stored.versions.slice(-2), { version, time: now - MINUTE }];
    }
  }

  /** The writes to one of these resources that pass the test. */
  find(resources: readonly string[], test: (change: Change) => boolean): Change[] {
    return this.stored.changes.filter((change) => resources.includes(change.resource) && test(change));
  }

  private add(written: readonly Series[], from: number): void {
    for (const series of written) {
      if (!leavesPolicyAlone(series)) this.stored.changes.push(...changesIn(series, from));
    }
  }

  /** Each user's oldest go first, from whoever has most, so that an installer cannot push out a person's one edit. */
  private shorten(): void {
    const seen = new Map<string, number>();
    const nameOf = ({ user, resource, namespace, name, verb }: Change) =>
      [user, resource, namespace, name, verb].join();
    this.stored.changes = this.stored.changes
      .sort((a, b) => b.time - a.time || (nameOf(a) < nameOf(b) ? -1 : 1))
      .map((change) => {
        const source = `${change.user} ${change.resource}`;
        const rank = (seen.get(source) ?? 0) + 1;
        seen.set(source, rank);
        return { change, rank };
      })
      .sort((a, b) => a.rank - b.rank)
      .slice(0, MOST_CHANGES * KEPT_SHARE)
      .map(({ change }) => change);
  }
}
