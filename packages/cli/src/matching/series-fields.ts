import { outcomeOf, productOf, resourceName, type SeriesKey } from '@loopwatch/core';

/** What `top` and rules can both match and group by. */
export const SERIES_FIELDS = {
  user: (key) => key.user,
  impersonated: (key) => key.impersonated,
  agent: (key) => key.agent,
  pod: (key) => key.pod,
  verb: (key) => key.verb,
  resource: resourceName,
  subresource: (key) => key.subresource,
  namespace: (key) => key.namespace,
  name: (key) => (key.resource === '' ? '' : key.name),
  fieldManager: (key) => key.fieldManager,
  code: (key) => (key.code === 0 ? '' : String(key.code)),
  outcome: outcomeOf,
} satisfies Record<string, (key: SeriesKey) => string>;

export type SeriesField = keyof typeof SERIES_FIELDS;

/** Every way in which a user may write the value that a field has in this series. */
export function spellings(
  field: string,
  value: string,
  { resource, group, subresource }: SeriesKey,
): string[] {
  if (field === 'resource' && resource !== '') {
    return [value, resource, `${resource}.${group}`, ...(subresource ? [`${resource}/${subresource}`] : [])];
  }
  if (field === 'agent') return [value, productOf(value)];
  if (field === 'code' && value !== '') return [value, `${value[0]}xx`];
  return [value];
}
