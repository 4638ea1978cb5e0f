export { distinct, groupBy, sum } from '@loopwatch/core';

/** The map's value for the key, which is made and stored on first use. */
export function remembered<Key, T>(map: Map<Key, T>, key: Key, make: () => T): T {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

/** By code unit, so that the order does not depend on the machine's locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function earliest(times: readonly string[]): string {
  return times.reduce((a, b) => (b < a ? b : a));
}

export function latest(times: readonly string[]): string {
  return times.reduce((a, b) => (b > a ? b : a));
}
