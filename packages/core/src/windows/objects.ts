import type { ApiObject } from '../detector/view';
import { FOLDED } from '../requests/identity';
import type { SeriesKey } from '../requests/series-key';
import type { SeriesCounter } from './series-counter';

const isVisible = (series: SeriesCounter) => series.isVisible;

export class ObjectWrites implements ApiObject {
  readonly group: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
  held: SeriesCounter[] = [];
  /** How many series, reads included, point here. */
  references = 0;

  constructor(
    readonly id: string,
    key: SeriesKey,
  ) {
    this.group = key.group;
    this.resource = key.resource;
    this.namespace = key.namespace;
    this.name = key.name;
  }

  get writes(): readonly SeriesCounter[] {
    return this.held.every(isVisible) ? this.held : this.held.filter(isVisible);
  }
}

/** The objects that a cluster's series point to. */
export class ObjectIndex {
  private readonly byId = new Map<string, ObjectWrites>();
  private readonly released = new Set<ObjectWrites>();

  /** Null for a key that names no object. */
  acquire(key: SeriesKey): ObjectWrites | null {
    if (key.resource === '' || key.name === '' || key.name === FOLDED) return null;
    const id = `${key.group}/${key.resource}/${key.namespace}/${key.name}`;
    let object = this.byId.get(id);
    if (object === undefined) this.byId.set(id, (object = new ObjectWrites(id, key)));
    object.references++;
    return object;
  }

  release(object: ObjectWrites): void {
    object.references--;
    this.released.add(object);
  }

  /** Call after releasing, with the test that chose the series to free. */
  sweep(isGone: (series: SeriesCounter) => boolean): void {
    for (const object of this.released) {
      if (object.references === 0) this.byId.delete(object.id);
      else object.held = object.held.filter((series) => !isGone(series));
    }
    this.released.clear();
  }
}
