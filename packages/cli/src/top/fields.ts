import { type CountedRequest, HOUR, isoTime, MINUTE, outcomeOf, resourceName } from '@loopwatch/core';

type Reading = (request: CountedRequest) => string;

const startOf = (span: number, time: number) => isoTime(time - (time % span)).replace('.000', '');

/** What `top` can group by. */
export const FIELDS = {
  cluster: ({ cluster }) => cluster,
  user: ({ key }) => key.user,
  impersonated: ({ key }) => key.impersonated,
  agent: ({ key }) => key.agent,
  pod: ({ key }) => key.pod,
  verb: ({ key }) => key.verb,
  resource: ({ key }) => resourceName(key),
  subresource: ({ key }) => key.subresource,
  namespace: ({ key }) => key.namespace,
  name: ({ key }) => (key.resource === '' ? '' : key.name),
  'field-manager': ({ key }) => key.fieldManager,
  code: ({ key }) => (key.code === 0 ? '' : String(key.code)),
  outcome: ({ key }) => outcomeOf(key),
  'audit-id': (request) => request.auditId(),
  time: ({ time }) => isoTime(time),
  minute: ({ time }) => startOf(MINUTE, time),
  hour: ({ time }) => startOf(HOUR, time),
} satisfies Record<string, Reading>;

export type Field = keyof typeof FIELDS;

export const FIELD_NAMES = Object.keys(FIELDS) as Field[];
const TIME_FIELDS: readonly Field[] = ['time', 'minute', 'hour'];

/** Each of these is also a flag that filters. */
export const FILTER_FIELDS = FIELD_NAMES.filter((field) => !TIME_FIELDS.includes(field));

/** The field as a key of JSON and of parsed flags. */
export function camelCase(field: Field): string {
  return field.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}
