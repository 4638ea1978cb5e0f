import { accountOf, productOf } from '../requests/identity';
import type { NamedSeries, SeriesKey } from '../requests/series-key';
import { MINUTE } from '../time';
import { ActivityCounter, ClientCounter } from './groups';
import { ObjectIndex } from './objects';
import { SeriesCounter } from './series-counter';
import { type Horizon, WindowCounter } from './window-counter';

const SWEEP_EVERY_MINUTES = 30;
/** As measured on Node 20, each with its place in the indexes. A series includes its key, but not its id's text. */
const Bytes = { series: 650, object: 300, group: 750, number: 11 };

function bytesOf({ id, activity }: SeriesCounter): number {
  return Bytes.series + id.length + (activity.isWrite ? Bytes.object : 0);
}

/** A cluster's windows within the horizon, by series, activity, client and object. */
export class History {
  readonly horizon: Horizon = { start: -Infinity, rewinds: 0 };
  readonly total = new WindowCounter(this.horizon);
  changed: ActivityCounter[] = [];
  private readonly seriesById = new Map<string, SeriesCounter>();
  private readonly clientsById = new Map<string, ClientCounter>();
  /** A short cut to `clientsById` that builds no strings. */
  private readonly clientsByUser = new Map<string, Map<string, ClientCounter>>();
  private readonly objects = new ObjectIndex();
  /** What the counters take before any request is in them. */
  private counterBytes = 0;
  private storedNumbers = 0;
  private sweptAt = -Infinity;
  /** During a trial: how to put back each counter that it touched. */
  private undo: Map<WindowCounter, () => void> | undefined;

  constructor(private readonly horizonMinutes: number) {}

  get bytes(): number {
    return this.counterBytes + this.storedNumbers * Bytes.number;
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
    if (!series.isVisible) series.activity.visibleSeries.forget();
    if (!series.activity.isVisible) series.activity.client.visibleActivities.forget();
    this.willChange(series);
    this.willChange(series.activity);
    this.willChange(series.activity.client);
    return series;
  }

  /** Adds requests of one minute, from `time` to `lastTime`, to a series and to all that it is part of. */
  count(series: SeriesCounter, time: number, lastTime: number, requests: number): void {
    const { activity } = series;
    const { client } = activity;
    const before = series.accountedNumbers + activity.storedNumbers + client.storedNumbers;
    series.count(time, lastTime, requests);
    activity.count(time, lastTime, requests);
    client.count(time, lastTime, requests);
    this.total.count(time, lastTime, requests);
    series.accountedNumbers = series.storedNumbers;
    this.storedNumbers += series.accountedNumbers + activity.storedNumbers + client.storedNumbers - before;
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
      this.horizon.rewinds++;
    };
  }

  /** Frees series. Their requests stay counted in their activity and client. */
  drop(isGone: (series: SeriesCounter) => boolean): void {
    this.counterBytes = this.storedNumbers = 0;
    this.total.trim();
    this.clientsByUser.clear();
    for (const client of this.clientsById.values()) {
      client.visibleActivities.forget();
      for (const [call, activity] of client.activitiesByCall) {
        this.dropFrom(activity, isGone);
        if (activity.held.length === 0) client.activitiesByCall.delete(call);
        else this.keep(activity, Bytes.group);
      }
      if (client.activitiesByCall.size === 0) this.clientsById.delete(client.id);
      else this.keep(client, Bytes.group);
    }
    this.objects.sweep(isGone);
  }

  private dropFrom(activity: ActivityCounter, isGone: (series: SeriesCounter) => boolean): void {
    activity.visibleSeries.forget();
    activity.held = activity.held.filter((series) => {
      if (isGone(series)) {
        this.seriesById.delete(series.id);
        series.releaseObject();
        return false;
      }
      this.keep(series, bytesOf(series));
      series.accountedNumbers = series.storedNumbers;
      return true;
    });
  }

  private keep(counter: WindowCounter, bytes: number): void {
    counter.trim();
    this.counterBytes += bytes;
    this.storedNumbers += counter.storedNumbers;
  }

  private create(named: NamedSeries): SeriesCounter {
    const activity = this.activityOf(named.key);
    const series = new SeriesCounter(this.horizon, named, activity);
    this.seriesById.set(named.id, series);
    this.counterBytes += bytesOf(series);
    activity.held.push(series);
    // `concat` leaves no spare room, and most objects have one or two writers.
    if (activity.isWrite && series.object) series.object.held = series.object.held.concat(series);
    return series;
  }

  private activityOf(key: SeriesKey): ActivityCounter {
    const client = this.clientOf(key);
    const call = `${key.verb} ${key.group}/${key.resource}/${key.subresource}`;
    let activity = client.activitiesByCall.get(call);
    if (activity === undefined) {
      activity = new ActivityCounter(this.horizon, `${client.id} ${call}`, client, this.objects, key);
      client.activitiesByCall.set(call, activity);
      this.counterBytes += Bytes.group;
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
      this.counterBytes += Bytes.group;
    }
    return client;
  }
}
