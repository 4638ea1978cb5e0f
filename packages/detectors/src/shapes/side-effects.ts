import type { ApiObject, Series, View } from '@loopwatch/core/plugin-api';
import { isBuiltIn } from './clients';
import { groupBy } from './lists';

/** What Kubernetes makes for an object is named after it: `web`, `web-5d8c`, `web-5d8c-x7k2`, `web.17f3`. */
function descendsFrom(name: string, parent: ApiObject): boolean {
  if (parent.resource === 'namespaces') return true;
  return (
    name.startsWith(parent.name) &&
    (name.length === parent.name.length || '-.'.includes(name[parent.name.length]!))
  );
}

/** This minute's work by the built-in controllers, scheduler and kubelets on these objects and their descendants. */
export function sideEffectsOf(
  view: View,
  objects: readonly ApiObject[],
  causes: readonly Series[],
): Series[] {
  const parentsByNamespace = groupBy(objects, ({ namespace }) => namespace);
  const isEffect = ({ key }: Series) =>
    parentsByNamespace.get(key.namespace)?.some((parent) => descendsFrom(key.name, parent)) ?? false;
  const causing = new Set(causes.map(({ activity }) => activity));
  return view.changed
    .filter((activity) => !causing.has(activity) && isBuiltIn(activity.client))
    .flatMap((activity) => activity.changed.filter(isEffect));
}
