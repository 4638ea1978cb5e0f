import { asObject, asText, isObject, valueAt, type JsonObject } from '../json';

export const RUN_LEVEL = 'openshift.io/run-level';
export const ENFORCE = 'pod-security.kubernetes.io/enforce';

const labelsOf = (object: unknown) => asObject(valueAt(object, 'metadata', 'labels'));

function setByJsonPatch(operations: unknown[], label: string): string | null {
  const pointer = `/metadata/labels/${label.replace('/', '~1')}`;
  let result = null;
  for (const { op, path, value } of operations.map(asObject)) {
    if (op !== 'add' && op !== 'replace' && op !== 'remove') continue;
    if (path === pointer) result = op === 'remove' ? '' : asText(value);
    if (path === '/metadata/labels') result = op === 'remove' ? '' : asText(asObject(value)[label]);
  }
  return result;
}

/** What a patch does to a label: '' removes it, null leaves it alone. */
function setByPatch(patch: unknown, label: string): string | null {
  if (Array.isArray(patch)) return setByJsonPatch(patch, label);
  if (valueAt(patch, 'metadata', 'labels') === null) return '';
  const value = labelsOf(patch)[label];
  return value === undefined ? null : asText(value);
}

/** A namespace's label after a successful write: '' for none, null when the event does not tell. */
export function labelAfter({ verb, objectRef, requestObject, responseObject }: JsonObject, label: string) {
  if (valueAt(responseObject, 'metadata', 'name')) return asText(labelsOf(responseObject)[label]);
  if (valueAt(objectRef, 'subresource')) return null;
  if (verb === 'patch') return setByPatch(requestObject, label);
  return isObject(requestObject) ? asText(labelsOf(requestObject)[label]) : null;
}

export function patchesEnforceLabel({ verb, requestObject }: JsonObject): boolean {
  // The log has no content type, but only an apply must name its kind.
  const isApply = valueAt(requestObject, 'kind') !== undefined;
  return verb === 'patch' && !isApply && setByPatch(requestObject, ENFORCE) !== null;
}
