import { accountOf, FOLDED, isWriteVerb, productOf } from '../requests/identity';
import type { NamedSeries, SeriesKey } from '../requests/series-key';
import { MINUTE } from '../time';
import { ActivityCounter, ClientCounter, ObjectWrites } from './groups';
import { SeriesCounter } from './series-counter';
import { type Horizon, WindowCounter } from './window-counter';

const SWEEP_EVERY_MINUTES = 30;
/** A series with its key, its object and their places in the indexes, as measured on Node 20. */
const SERIES_BYTES = 1100;
const NUMBER_BYTES = 10;

/** A cluster's windows within the horizon, by series, activity, client and object. */
export class History {
  readonly horizon: Horizon = { start: -Infinity };
  readonly total = new WindowCounter(this.horizon);
  changed: ActivityCounter[] = [];
  private readonly seriesById = new Map<string, SeriesCounter>();
  private readonly clientsById = new Map<string, ClientCounter>();
  /** A short cut to `clientsById` that builds no strings. */
  private readonly clientsByUser = new Map<string, Map<string, ClientCounter>>();
  private readonly objectsById = new Map<string, ObjectWrites>();
  private storedNumbers = 0;
  private sweptAt = -Infinity;
  /** During a trial: how to put back each counter that it touched. */
  private undo: Map<WindowCounter, () => void> | undefined;

  constructor(private readonly horizonMinutes: number) {}

  get bytes(): number {
    return this.seriesById.size * SERIES_BYTES + this.storedNumbers * NUMBER_BYTES;
  }

  get clients(): ClientCounter[] {
    return [...this.clientsById.values()].filter((client) => client.isVisible);
  }

  get allSeries(): SeriesCounter[] {
    return [...this.seriesById.values()];
  }

  /** Moves the horizon so that it ends with `minute`. */
  beginMinute(minute: number): void {
    this.horizon.start = (minute + 1 - this.horizonMinutes) * MINUTE;
    if (this.undo || minute < this.sweptAt + SWEEP_EVERY_MINUTES) return;
    this.sweptAt = minute;
    this.drop((series) => !series.isVisible);
  }

  endMinute(): void {
    for (const activity of this.changed) activity.changed = [];
    this.changed = [];
  }

  find(named: NamedSeries): SeriesCounter | undefined {
    return this.seriesById.get(named.id);
  }

  /** The counter of a series that is about to get requests. */
  open(named: NamedSeries): SeriesCounter {
    const series = this.find(named) ?? this.create(named);
    this.willChange(series);
    this.willChange(series.activity);
    this.willChange(series.activity.client);
    return series;
  }

  /** Adds requests of one minute, from `time` to `lastTime`, to a series and to all that it is part of. */
  count(series: SeriesCounter, time: number, lastTime: number, requests: number): void {
    series.count(time, lastTime, requests);
    series.activity.count(time, lastTime, requests);
    series.activity.client.count(time, lastTime, requests);
    this.total.count(time, lastTime, requests);
    this.storedNumbers += series.storedNumbers - series.accountedNumbers;
    series.accountedNumbers = series.storedNumbers;
  }

  markChanged(series: SeriesCounter): void {
    if (series.activity.changed.push(series) === 1) this.changed.push(series.activity);
  }

  willChange(counter: WindowCounter): void {
    if (this.undo && !this.undo.has(counter)) this.undo.set(counter, counter.save());
  }

  /** Returns the function that takes back everything added from now on. */
  beginTrial(): () => void {
    const undo = (this.undo = new Map<WindowCounter, () => void>());
    const { storedNumbers } = this;
    const { start } = this.horizon;
    this.willChange(this.total);
    return () => {
      for (const restore of undo.values()) restore();
      this.undo = undefined;
      this.storedNumbers = storedNumbers;
      this.horizon.start = start;
    };
  }

  /** Frees series. Their requests stay counted in their activity and client. */
  drop(isGone: (series: SeriesCounter) => boolean): void {
    const objects = new Set<ObjectWrites>();
    this.storedNumbers = 0;
    this.total.trim();
    this.clientsByUser.clear();
    for (const client of this.clientsById.values()) {
      client.trim();
      for (const [call, activity] of client.activitiesByCall) {
        activity.trim();
        activity.held = activity.held.filter((series) => {
          if (isGone(series)) {
            this.release(series, objects);
            return false;
          }
          series.trim();
          this.storedNumbers += series.accountedNumbers = series.storedNumbers;
          return true;
        });
        if (activity.held.length === 0) client.activitiesByCall.delete(call);
      }
      if (client.activitiesByCall.size === 0) this.clientsById.delete(client.id);
    }
    for (const object of objects) {
      if (object.references === 0) this.objectsById.delete(object.id);
      else object.held = object.held.filter((series) => !isGone(series));
    }
  }

  private release(series: SeriesCounter, objects: Set<ObjectWrites>): void {
    this.seriesById.delete(series.id);
    if (series.object === null) return;
    series.object.references--;
    objects.add(series.object);
  }

  private create(named: NamedSeries): SeriesCounter {
    const activity = this.activityOf(named.key);
    const object = this.objectOf(named.key);
    const series = new SeriesCounter(this.horizon, named, activity, object);
    this.seriesById.set(named.id, series);
    activity.held.push(series);
    if (object === null) return series;
    object.references++;
    // `concat` leaves no spare room, and most objects have one or two writers.
    if (isWriteVerb(activity.verb)) object.held = object.held.concat(series);
    return series;
  }

  private activityOf(key: SeriesKey): ActivityCounter {
    const client = this.clientOf(key);
    const call = `${key.verb} ${key.group}/${key.resource}/${key.subresource}`;
    let activity = client.activitiesByCall.get(call);
    if (activity === undefined) {
      activity = new ActivityCounter(this.horizon, `${client.id} ${call}`, client, key);
      client.activitiesByCall.set(call, activity);
    }
    return activity;
  }

  private clientOf({ user, agent }: SeriesKey): ClientCounter {
    let byAgent = this.clientsByUser.get(user);
    if (byAgent === undefined) this.clientsByUser.set(user, (byAgent = new Map<string, ClientCounter>()));
    let client = byAgent.get(agent);
    if (client === undefined) byAgent.set(agent, (client = this.findOrAddClient(user, agent)));
    return client;
  }

  private findOrAddClient(user: string, agent: string): ClientCounter {
    const account = accountOf(user);
    const product = productOf(agent);
    const id = `${account} ${product}`;
    let client = this.clientsById.get(id);
    if (client === undefined) {
      client = new ClientCounter(this.horizon, id, account, product);
      this.clientsById.set(id, client);
    }
    return client;
  }

  private objectOf(key: SeriesKey): ObjectWrites | null {
    if (key.resource === '' || key.name === '' || key.name === FOLDED) return null;
    const id = `${key.group}/${key.resource}/${key.namespace}/${key.name}`;
    let object = this.objectsById.get(id);
    if (object === undefined) this.objectsById.set(id, (object = new ObjectWrites(id, key)));
    return object;
  }
}
