export type JsonObject = Readonly<Record<string, unknown>>;

const NOTHING: JsonObject = Object.freeze({});

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// A value of the wrong type reads as an absent one.
export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : NOTHING);
export const asText = (value: unknown): string => (typeof value === 'string' ? value : '');
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function valueAt(value: unknown, ...path: readonly string[]): unknown {
  for (const key of path) value = asObject(value)[key];
  return value;
}
