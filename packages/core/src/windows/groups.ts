import type { Activity, ApiObject, Client } from '../detector/view';
import type { SeriesKey } from '../requests/series-key';
import type { SeriesCounter } from './series-counter';
import { type Horizon, WindowCounter } from './window-counter';

const isVisible = (counter: WindowCounter) => counter.isVisible;

export class ClientCounter extends WindowCounter implements Client {
  readonly activitiesByCall = new Map<string, ActivityCounter>();

  constructor(
    horizon: Horizon,
    readonly id: string,
    readonly account: string,
    readonly product: string,
  ) {
    super(horizon);
  }

  get activities(): ActivityCounter[] {
    return [...this.activitiesByCall.values()].filter(isVisible);
  }
}

export class ActivityCounter extends WindowCounter implements Activity {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  /** Includes series that the horizon has passed and the next sweep will free. */
  held: SeriesCounter[] = [];
  changed: SeriesCounter[] = [];

  constructor(
    horizon: Horizon,
    readonly id: string,
    readonly client: ClientCounter,
    key: SeriesKey,
  ) {
    super(horizon);
    this.verb = key.verb;
    this.group = key.group;
    this.resource = key.resource;
    this.subresource = key.subresource;
  }

  get series(): SeriesCounter[] {
    return this.held.filter(isVisible);
  }
}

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

  get writes(): SeriesCounter[] {
    return this.held.filter(isVisible);
  }
}
