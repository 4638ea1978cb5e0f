import { Column, receivedTime, resourceName } from '@loopwatch/core';
import type { FieldChange, NamedSeries, SeriesKey } from '@loopwatch/core';
import { asList, asObject, asText, valueAt } from '../json';
import { MIB } from '../limits';
import type { Body } from './aside';
import { diffLeaves, type FieldDiff, type Leaves, leavesOf, LONGEST_PATH } from './body-diff';
import { Suspects } from './suspects';

const MOST_CHANGES = 16;
/** By the size of their events. */
const MOST_REMEMBERED = 16 * MIB;

/** An object as one write left it. */
interface Snapshot {
  readonly leaves: Leaves;
  /** Only two of one form can show that a field was added or removed: the server fills in defaults. */
  readonly form: 'response' | 'update' | 'partial';
  readonly version: string;
  readonly series: string;
  readonly bytes: number;
  /** The next write by anyone else is sampled too, because a fight shows only between its sides. */
  readonly wantsAnswer: boolean;
}

const isShown = (value: unknown): value is number | boolean =>
  typeof value === 'number' || typeof value === 'boolean';

function changeOf({
  path,
  before,
  after,
}: Pick<FieldDiff, 'path'> & { before?: unknown; after?: unknown }): FieldChange {
  return isShown(before) && isShown(after) ? { path, values: [before, after] } : { path };
}

function parseChanges(kept: unknown): FieldChange[] | undefined {
  if (!Array.isArray(kept)) return undefined;
  return kept.slice(0, MOST_CHANGES).map((change) => {
    const [before, after] = asList(asObject(change).values);
    return changeOf({ path: asText(asObject(change).path).slice(0, LONGEST_PATH), before, after });
  });
}

function contentsOf(
  { verb, subresource }: SeriesKey,
  logged: Body,
): Pick<Snapshot, 'leaves' | 'form' | 'version'> {
  const body = logged.value();
  const version = asText(valueAt(body, 'metadata', 'resourceVersion'));
  const form = logged.kind === 'response' ? 'response' : verb === 'update' ? 'update' : 'partial';
  if (subresource !== 'scale' || form === 'partial') return { leaves: leavesOf(body), form, version };
  // A Scale shares only this field with its workload, and leaves out a zero.
  const replicas = valueAt(body, 'spec', 'replicas') ?? 0;
  return { leaves: leavesOf({ spec: { replicas } }), form: 'partial', version };
}

/** Compares successive bodies of the few objects that are rewritten again and again. */
export class FieldSampler {
  private readonly suspects = new Suspects();
  /** The oldest first. */
  private readonly snapshots = new Map<string, Snapshot>();
  private readonly objects = new WeakMap<NamedSeries, { cluster: string; id: string }>();
  private remembered = 0;

  /** What this write changed since the last sample of its object; undefined for nearly every write. */
  sample(
    cluster: string,
    series: NamedSeries,
    rows: Int32Array,
    row: number,
    body: Body,
  ): FieldChange[] | undefined {
    if (body.kind === 'changes') return parseChanges(body.value());
    const bytes = rows[row + Column.bytes]!;
    const time = receivedTime(rows, row);
    const sampling = this.suspects.judge({
      cluster,
      series: series.id,
      time,
      digest: rows[row + Column.digest]!,
      bytes,
    });
    if (sampling === 'innocent') return undefined;

    const { key } = series;
    const object = this.objectOf(cluster, series);
    const before = this.snapshots.get(object);
    const isAnswer = before?.wantsAnswer && before.series !== series.id;
    if (sampling === 'none' && !(isAnswer && this.suspects.spend(bytes))) return undefined;
    const after = { ...contentsOf(key, body), series: series.id, bytes, wantsAnswer: sampling !== 'none' };
    this.remember(object, after);
    if (before === undefined) return undefined;

    const isPartial = before.form !== after.form || after.form === 'partial';
    const diffs = diffLeaves(before.leaves, after.leaves, { resource: resourceName(key), isPartial });
    // Two samples can be alike with another write between them. Only an unchanged version rules that out.
    if (diffs.length === 0 && (after.version === '' || after.version !== before.version)) return undefined;
    return diffs.slice(0, MOST_CHANGES).map(changeOf);
  }

  /** Every write of a suspect asks for this, and a new string would have to be hashed each time. */
  private objectOf(cluster: string, series: NamedSeries): string {
    let known = this.objects.get(series);
    if (known?.cluster !== cluster) {
      const { resource, group, namespace, name } = series.key;
      this.objects.set(
        series,
        (known = { cluster, id: `${cluster} ${resource}.${group} ${namespace}/${name}` }),
      );
    }
    return known.id;
  }

  private remember(object: string, snapshot: Snapshot): void {
    this.forget(object);
    this.snapshots.set(object, snapshot);
    this.remembered += snapshot.bytes;
    for (const oldest of this.snapshots.keys()) {
      if (this.remembered <= MOST_REMEMBERED) break;
      this.forget(oldest);
    }
  }

  private forget(object: string): void {
    this.remembered -= this.snapshots.get(object)?.bytes ?? 0;
    this.snapshots.delete(object);
  }
}
