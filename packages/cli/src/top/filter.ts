import { type CountedRequest, Trait } from '@loopwatch/core';
import { patternTest } from '../matching/patterns';
import { spellings } from '../matching/series-fields';
import { type Field, FIELDS } from './fields';

export interface Filters {
  readonly patterns: Partial<Record<Field, readonly string[]>>;
  /** Milliseconds since the epoch. `after` is included and `before` is not. */
  readonly after?: number;
  readonly before?: number;
  readonly minDuration?: number;
  readonly maxDuration?: number;
  readonly failedOnly?: boolean;
  readonly podSecurityViolations?: boolean;
}

type Test = (request: CountedRequest) => boolean;

function fieldTest(field: Field, patterns: readonly string[]): Test {
  const matches = patternTest(patterns);
  return (request) => matches(spellings(field, FIELDS[field](request), request.key));
}

export function createFilter(filters: Filters): Test {
  const { patterns, after = -Infinity, before = Infinity, minDuration, maxDuration } = filters;
  const tests = Object.entries(patterns).map(([field, given]) => fieldTest(field as Field, given));
  tests.push(({ time }) => time >= after && time < before);
  if (minDuration !== undefined) tests.push(({ duration }) => duration !== null && duration >= minDuration);
  if (maxDuration !== undefined) tests.push(({ duration }) => duration !== null && duration <= maxDuration);
  if (filters.failedOnly) tests.push(({ key }) => key.code >= 400);
  if (filters.podSecurityViolations) tests.push(({ key }) => (key.traits & Trait.podSecurityViolation) !== 0);
  return (request) => tests.every((test) => test(request));
}
