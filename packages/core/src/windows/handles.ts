import type { Activity, ApiObject } from '../detector/view';
import { FOLDED } from '../requests/identity';
import type { SeriesKey } from '../requests/series-key';
import { withRoom } from '../series/columns';
import { NONE } from '../series/hash-index';
import { type HandleSource, SeriesHandle } from './series-handle';
import { Field } from './series-record';
import type { SeriesStore } from './series-store';

/** As measured on Node 20: a series' handle with its key, and an object's with its list. */
const Bytes = { series: 320, object: 220, slot: 8 };

class ObjectHandle implements ApiObject {
  readonly group: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
  private knownWrites: readonly SeriesHandle[] = [];
  private knownAt = NONE;

  constructor(
    private readonly handles: Handles,
    private readonly nameNumber: number,
    key: SeriesKey,
    /** An object of another resource with the same namespace and name. */
    readonly namesake: ObjectHandle | undefined,
  ) {
    this.group = key.group;
    this.resource = key.resource;
    this.namespace = key.namespace;
    this.name = key.name;
  }

  get id(): string {
    return `${this.group}/${this.resource}/${this.namespace}/${this.name}`;
  }

  get writes(): readonly SeriesHandle[] {
    const { generation } = this.handles.store.windows;
    if (this.knownAt !== generation) this.knownWrites = this.handles.writersOf(this.nameNumber, this);
    this.knownAt = generation;
    return this.knownWrites;
  }
}

/** Makes the series and objects that detectors ask for, and gives the same one each time until `release`. */
export class Handles implements HandleSource {
  private madeBytes = 0;
  private series: (SeriesHandle | undefined)[] = [];
  private objectsByName = new Map<number, ObjectHandle>();
  /** By name: the series that most recently began to write to it, plus one. */
  private lastWriters = new Int32Array();

  constructor(
    readonly store: SeriesStore,
    private readonly activityOf: (series: number) => Activity,
  ) {}

  get bytes(): number {
    return this.releasableBytes + this.lastWriters.byteLength;
  }

  get releasableBytes(): number {
    return this.madeBytes + this.series.length * Bytes.slot;
  }

  of(series: number): SeriesHandle {
    if (series >= this.series.length) this.makeSlots();
    return (this.series[series] ??= this.make(series));
  }

  objectOf({ key, number }: SeriesHandle): ApiObject | null {
    if (key.resource === '' || key.name === '' || key.name === FOLDED) return null;
    const name = this.store.table.nameNumberOf(number);
    const first = this.objectsByName.get(name);
    for (let object = first; object !== undefined; object = object.namesake) {
      if (object.resource === key.resource && object.group === key.group) return object;
    }
    const object = new ObjectHandle(this, name, key, first);
    this.objectsByName.set(name, object);
    this.madeBytes += Bytes.object;
    return object;
  }

  /** False only if nobody writes an object of this series' namespace and name. */
  isWritten(series: number): boolean {
    const name = this.store.table.nameNumberOf(series);
    return name < this.lastWriters.length && this.lastWriters[name] !== 0;
  }

  writersOf(name: number, { group, resource }: ApiObject): SeriesHandle[] {
    const { store } = this;
    const writers: SeriesHandle[] = [];
    let series = (this.lastWriters[name] ?? 0) - 1;
    for (; series !== NONE; series = store.get(series, Field.nextWriter) - 1) {
      const { key } = store.table.callOf(series);
      if (store.isVisible(series) && key.resource === resource && key.group === group)
        writers.push(this.of(series));
    }
    return writers.reverse();
  }

  addWriter(series: number): void {
    const { store } = this;
    const name = store.table.nameNumberOf(series);
    this.lastWriters = withRoom(this.lastWriters, store.table.names.size);
    store.set(series, Field.nextWriter, this.lastWriters[name]!);
    this.lastWriters[name] = series + 1;
  }

  /** The series that write, each name's earliest first. They are forgotten, for the caller to add those that stay. */
  takeWriters(): number[] {
    const writers: number[] = [];
    for (const last of this.lastWriters) {
      for (let next = last; next !== 0; next = this.store.get(next - 1, Field.nextWriter))
        writers.push(next - 1);
    }
    this.lastWriters.fill(0);
    return writers.reverse();
  }

  /** Call when a series is freed, as its number may be held again under a new activity. */
  forget(series: number): void {
    if (this.series[series] === undefined) return;
    this.series[series] = undefined;
    this.madeBytes -= this.bytesOf(series);
  }

  release(): void {
    // Emptied, not replaced: a dead list among V8's old objects would keep the handles until a full collection.
    this.series.length = 0;
    this.objectsByName.clear();
    this.madeBytes = 0;
  }

  private makeSlots(): void {
    // Writing far past its end would make the array a slow dictionary.
    this.series.length = this.store.table.size;
  }

  private bytesOf(series: number): number {
    const { table } = this.store;
    return Bytes.series + table.names.lengthOf(table.nameNumberOf(series));
  }

  private make(series: number): SeriesHandle {
    this.madeBytes += this.bytesOf(series);
    const { key, outcome } = this.store.table.callOf(series);
    return new SeriesHandle(this, series, this.activityOf(series), key, outcome);
  }
}
