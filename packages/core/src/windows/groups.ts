import type { Activity, Client } from '../detector/view';
import { isWriteVerb } from '../requests/identity';
import type { SeriesKey } from '../requests/series-key';
import type { ObjectIndex } from './objects';
import type { SeriesCounter } from './series-counter';
import { Visible } from './visible';
import { type Horizon, WindowCounter } from './window-counter';

export class ClientCounter extends WindowCounter implements Client {
  readonly activitiesByCall = new Map<string, ActivityCounter>();
  readonly visibleActivities = new Visible(this.horizon, () => this.activitiesByCall.values());

  constructor(
    horizon: Horizon,
    readonly id: string,
    readonly account: string,
    readonly product: string,
  ) {
    super(horizon);
  }

  get activities(): readonly ActivityCounter[] {
    return this.visibleActivities.list;
  }
}

export class ActivityCounter extends WindowCounter implements Activity {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  readonly isWrite: boolean;
  /** Includes series that the horizon has passed and the next sweep will free. */
  held: SeriesCounter[] = [];
  changed: SeriesCounter[] = [];
  readonly visibleSeries = new Visible(this.horizon, () => this.held);

  constructor(
    horizon: Horizon,
    readonly id: string,
    readonly client: ClientCounter,
    readonly objects: ObjectIndex,
    key: SeriesKey,
  ) {
    super(horizon);
    this.verb = key.verb;
    this.group = key.group;
    this.resource = key.resource;
    this.subresource = key.subresource;
    this.isWrite = isWriteVerb(key.verb);
  }

  get series(): readonly SeriesCounter[] {
    return this.visibleSeries.list;
  }
}
