import { type ApiObject, HOUR, MINUTE, type Series, type View } from '@loopwatch/core/plugin-api';
import { isBuiltIn } from './clients';
import { distinct, groupBy, sum } from './lists';

const MOST_USERS_NAMED = 10;

/** What Kubernetes makes for an object is named after it: `web`, `web-5d8c`, `web-5d8c-x7k2`, `web.17f3`. */
function descendsFrom(name: string, parent: ApiObject): boolean {
  if (parent.resource === 'namespaces') return true;
  return (
    name.startsWith(parent.name) &&
    (name.length === parent.name.length || '-.'.includes(name[parent.name.length]!))
  );
}

/** The built-in controllers', scheduler's and kubelets' work on these objects and their descendants. */
export function sideEffectsOf(
  view: View,
  objects: readonly ApiObject[],
  since: number,
  causes: readonly Series[],
) {
  const from = Math.max(since, view.now - 10 * MINUTE);
  const parentsByNamespace = groupBy(objects, ({ namespace }) => namespace);
  const isEffect = ({ key, lastSeen }: Series) =>
    lastSeen >= from &&
    (parentsByNamespace.get(key.namespace)?.some((parent) => descendsFrom(key.name, parent)) ?? false);

  const causing = new Set(causes.map(({ activity }) => activity));
  const series = view.clients
    .filter(isBuiltIn)
    .flatMap((client) => client.activities)
    .filter((activity) => activity.lastSeen >= from && !causing.has(activity))
    .flatMap((activity) => activity.series.filter(isEffect));

  const requests = sum(series, (one) => one.countSince(from));
  const evidence = {
    requestsPerDay: Number(((requests * 24 * HOUR) / (view.now - from)).toPrecision(2)),
    users: distinct(series.map(({ activity }) => activity.client.account)).slice(0, MOST_USERS_NAMED),
  };
  return { series, evidence: requests > 0 ? { sideEffects: evidence } : undefined };
}
