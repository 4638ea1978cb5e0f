import { type CountedRequest, HOUR, isoTime, MINUTE } from '@loopwatch/core';
import { SERIES_FIELDS, type SeriesField } from '../matching/series-fields';

type Reading = (request: CountedRequest) => string;

function ofSeries(field: SeriesField): Reading {
  const read = SERIES_FIELDS[field];
  return ({ key }) => read(key);
}

const startOf = (span: number, time: number) => isoTime(time - (time % span)).replace('.000', '');

/** What `top` can group by. */
export const FIELDS = {
  cluster: ({ cluster }) => cluster,
  user: ofSeries('user'),
  impersonated: ofSeries('impersonated'),
  agent: ofSeries('agent'),
  pod: ofSeries('pod'),
  verb: ofSeries('verb'),
  resource: ofSeries('resource'),
  subresource: ofSeries('subresource'),
  namespace: ofSeries('namespace'),
  name: ofSeries('name'),
  'field-manager': ofSeries('fieldManager'),
  code: ofSeries('code'),
  outcome: ofSeries('outcome'),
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
