import { asObject, asText, isObject } from '../json';

/** A key, such as an annotation's name, is cut to this length, and a whole path to the next. */
const LONGEST_KEY = 80;
export const LONGEST_PATH = 200;
const BOOKKEEPING = new Set(['metadata.resourceVersion', 'metadata.generation', 'status.observedGeneration']);
export const MANAGED_FIELDS = 'metadata.managedFields';
const DATA = /^(?:data|stringData|binaryData)\b/;
/** Secrets, token requests and reviews, and OpenShift's OAuth objects. */
const HOLDS_CREDENTIALS = /^secrets\b|token|^oauth/;

type Leaf = string | number | boolean;
/** An object's values by their paths, such as `spec.ports[0].port`. */
export type Leaves = Map<string, Leaf>;

export interface FieldDiff {
  readonly path: string;
  readonly change: 'added' | 'removed' | 'changed';
  /** Only where the value may be shown. */
  readonly before?: Leaf;
  readonly after?: Leaf;
}

export interface DiffOptions {
  /** `resource[.group][/subresource]`. */
  readonly resource: string;
  /** Show strings, and ConfigMap data, too. It has no effect on Secrets and tokens. */
  readonly strings?: boolean;
  /** One side is a patch, so a path that it lacks has not changed. */
  readonly isPartial?: boolean;
}

const stepTo = (path: string, key: string) => (path === '' ? '' : `${path}.`) + key.slice(0, LONGEST_KEY);

function gather(value: unknown, path: string, leaves: Leaves): void {
  if (value === null || value === undefined || BOOKKEEPING.has(path)) return;
  if (path === MANAGED_FIELDS) leaves.set(path, JSON.stringify(value));
  else if (Array.isArray(value)) value.forEach((item, index) => gather(item, `${path}[${index}]`, leaves));
  else if (!isObject(value)) leaves.set(path, value as Leaf);
  // A key that starts with `$` tells a strategic merge what to do.
  else for (const key in value) if (!key.startsWith('$')) gather(value[key], stepTo(path, key), leaves);
}

function pathOfPointer(pointer: string): string {
  const steps = pointer.split('/').slice(1);
  return steps.reduce(
    (path, step) =>
      /^\d+$/.test(step)
        ? `${path}[${step}]`
        : stepTo(path, step.replaceAll('~1', '/').replaceAll('~0', '~')),
    '',
  );
}

/** Takes an object, a merge patch or a JSON patch. */
export function leavesOf(body: unknown): Leaves {
  const leaves: Leaves = new Map();
  if (!Array.isArray(body)) gather(asObject(body), '', leaves);
  else {
    for (const { op, path, value } of body.map(asObject)) {
      if (op === 'add' || op === 'replace') gather(value, pathOfPointer(asText(path)), leaves);
    }
  }
  return leaves;
}

function differingPaths(before: Leaves, after: Leaves): string[] {
  const paths: string[] = [];
  let shared = 0;
  before.forEach((old, path) => {
    const fresh = after.get(path);
    if (fresh !== undefined) shared++;
    if (fresh !== old) paths.push(path);
  });
  return shared === after.size ? paths : [...paths, ...[...after.keys()].filter((path) => !before.has(path))];
}

/** Sorted by path. `managedFields` follows from every other change, so it is listed only when it is alone. */
export function diffLeaves(before: Leaves, after: Leaves, options: DiffOptions): FieldDiff[] {
  const holdsCredentials = HOLDS_CREDENTIALS.test(options.resource);
  const diffs = new Map<string, FieldDiff>();
  for (const whole of differingPaths(before, after)) {
    const [old, fresh] = [before.get(whole), after.get(whole)];
    const change = old === undefined ? 'added' : fresh === undefined ? 'removed' : 'changed';
    if (options.isPartial && change !== 'changed') continue;
    const data = DATA.exec(whole)?.[0];
    const path = (holdsCredentials && data) || whole.slice(0, LONGEST_PATH);
    const isShown = (value: Leaf | undefined) => {
      if (value === undefined || holdsCredentials || path === MANAGED_FIELDS) return false;
      return options.strings === true || (typeof value !== 'string' && data === undefined);
    };
    diffs.set(path, {
      path,
      change,
      ...(isShown(old) && { before: old }),
      ...(isShown(fresh) && { after: fresh }),
    });
  }
  if (diffs.size > 1) diffs.delete(MANAGED_FIELDS);
  return [...diffs.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The fields in which two bodies differ, with only those values that may be shown. */
export function diffBodies(before: unknown, after: unknown, options: DiffOptions): FieldDiff[] {
  return diffLeaves(leavesOf(before), leavesOf(after), options);
}
