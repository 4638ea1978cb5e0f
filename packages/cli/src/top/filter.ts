import { type CountedRequest, productOf, Trait } from '@loopwatch/core';
import { matchesWildcard } from '@loopwatch/fleet';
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

/** Every way in which a user may write the request's value. */
function spellings(field: Field, request: CountedRequest): string[] {
  const value = FIELDS[field](request);
  const { resource, group, subresource } = request.key;
  if (field === 'resource' && resource !== '') {
    return [value, resource, `${resource}.${group}`, ...(subresource ? [`${resource}/${subresource}`] : [])];
  }
  if (field === 'agent') return [value, productOf(value)];
  if (field === 'code' && value !== '') return [value, `${value[0]}xx`];
  return [value];
}

/** `*` does not match a value that is absent, so that `-*` selects the requests without one. */
function fits(pattern: string, value: string): boolean {
  return value === '' ? pattern === '' : matchesWildcard(pattern, value);
}

function patternTest(field: Field, patterns: readonly string[]): Test {
  const wanted = patterns.filter((pattern) => !pattern.startsWith('-'));
  const unwanted = patterns.filter((pattern) => pattern.startsWith('-')).map((pattern) => pattern.slice(1));
  return (request) => {
    const values = spellings(field, request);
    const matches = (pattern: string) => values.some((value) => fits(pattern, value));
    return (wanted.length === 0 || wanted.some(matches)) && !unwanted.some(matches);
  };
}

export function createFilter(filters: Filters): Test {
  const { patterns, after = -Infinity, before = Infinity, minDuration, maxDuration } = filters;
  const tests = Object.entries(patterns).map(([field, given]) => patternTest(field as Field, given));
  tests.push(({ time }) => time >= after && time < before);
  if (minDuration !== undefined) tests.push(({ duration }) => duration !== null && duration >= minDuration);
  if (maxDuration !== undefined) tests.push(({ duration }) => duration !== null && duration <= maxDuration);
  if (filters.failedOnly) tests.push(({ key }) => key.code >= 400);
  if (filters.podSecurityViolations) tests.push(({ key }) => (key.traits & Trait.podSecurityViolation) !== 0);
  return (request) => tests.every((test) => test(request));
}
