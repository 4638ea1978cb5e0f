import { hashText, mix } from './hash';

const BOOKKEEPING = new Set(['managedFields', 'resourceVersion', 'generation', 'observedGeneration']);
const NUMERIC_RUN = /\d[\d:.T-]{7,}/g;
/** A time of day, a date, or a Unix time in seconds, milliseconds, microseconds or nanoseconds. */
const TIME = /\d\d:\d\d:\d\d|^\d{4}-\d\d-\d\d|^[12]\d{9}(?:\d{3}){0,3}(?!\d)/;
const Kind = { text: 1, literal: 2, list: 3, object: 4 } as const;

const maskTimes = (text: string) => text.replace(NUMERIC_RUN, (run) => (TIME.test(run) ? '0' : run));

/** Each value adds a hash of its path and content. A sum does not depend on the order of keys. */
function sum(value: unknown, path: number): number {
  if (typeof value === 'string') return mix(mix(path, Kind.text), hashText(maskTimes(value)));
  if (typeof value !== 'object' || value === null) {
    return mix(mix(path, Kind.literal), hashText(maskTimes(String(value))));
  }
  const container = mix(path, Array.isArray(value) ? Kind.list : Kind.object);
  let total = container;
  if (Array.isArray(value)) {
    value.forEach((item, index) => (total = (total + sum(item, mix(container, index))) | 0));
  } else {
    for (const [key, item] of Object.entries(value)) {
      if (!BOOKKEEPING.has(key)) total = (total + sum(item, mix(container, hashText(key)))) | 0;
    }
  }
  return total;
}

/** Equal for two bodies that differ only in times and bookkeeping. Never 0, which means unknown. */
export function digestBody(body: unknown): number {
  return sum(body, 0) || 1;
}
