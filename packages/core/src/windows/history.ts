import type { NormalTraffic } from '../normal/normal-traffic';
import { FOLDED } from '../requests/identity';
import { Trait } from '../requests/series-key';
import { NONE } from '../series/hash-index';
import type { SeriesTable } from '../series/series-table';
import { minuteOf } from '../time';
import { GroupIndex } from './group-index';
import type { ActivityCounter, ClientCounter, GroupCounter } from './groups';
import { Handles } from './handles';
import { ListPool } from './list-pool';
import { Field, Flag } from './series-record';
import { SeriesStore } from './series-store';
import { ShedTrace } from './shed-trace';
import { Windows } from './window-counter';

const SWEEP_EVERY_MINUTES = 30;
const MOST_WASTED_SHARE = 1 / 4;
/** A series' place in its activity's list, with that list's spare room. */
const HELD_BYTES = 10;

/** A cluster's windows within the horizon, by series, activity, client and object. */
export class History {
  readonly windows = new Windows();
  readonly groups: GroupIndex;
  readonly trace = new ShedTrace();
  changed: ActivityCounter[] = [];
  store: SeriesStore;
  handles: Handles;
  /** How many of the table's series have counts here. */
  heldSeries = 0;
  /** The sum of every series' `serverTimeInMinute`. */
  serverTimeInMinute = 0;
  private activitiesByCall: ActivityCounter[] = [];
  /** By call number: the series that hold the counts of those that were shed. */
  private parents = new Map<number, number[]>();
  private sweptAt = -Infinity;
  /** During a trial: how to put back each group that it touched. */
  private undo: Map<GroupCounter, () => void> | undefined;

  constructor(
    private readonly horizonMinutes: number,
    table: SeriesTable,
    readonly normal: () => NormalTraffic,
  ) {
    this.groups = new GroupIndex(this.windows, this, normal());
    this.store = new SeriesStore(table, this.windows);
    this.handles = new Handles(this.store, (series) => this.activityOf(series));
  }

  /** Without the table, which the pending minutes share. */
  get bytes(): number {
    const { store, windows, groups, handles, trace } = this;
    const lists = windows.pool.bytes + this.heldSeries * HELD_BYTES;
    return store.bytes + lists + groups.bytes + handles.bytes + trace.bytes;
  }

  get total(): GroupCounter {
    return this.groups.total;
  }

  get clients(): ClientCounter[] {
    return [...this.groups.clients.values()].filter((client) => client.isVisible);
  }

  isHeld(series: number): boolean {
    return this.store.has(series, Flag.held);
  }

  /** Moves the horizon so that it ends with `minute`. */
  beginMinute(minute: number): void {
    this.windows.beginAt(minute + 1 - this.horizonMinutes);
    this.groups.follow(this.normal());
    if (this.undo) return;
    if (minute >= this.sweptAt + SWEEP_EVERY_MINUTES) {
      this.sweptAt = minute;
      this.trace.expire(this.windows.start);
      this.drop((series) => !this.store.isVisible(series));
    }
    if (this.windows.pool.wastedShare > MOST_WASTED_SHARE) this.packLists();
  }

  /** Call before a batch of `add` and `setDuration`. */
  beginAdding(): void {
    this.store.fitTable();
    this.windows.generation++;
  }

  /** Counts the request in a row in its series. `addToGroups` must follow. */
  add(
    series: number,
    rows: Int32Array,
    row: number,
    minute: number,
    micros: number,
    bytes: number,
    serverMs: number,
  ): void {
    const { store } = this;
    const activity = this.activityOf(series);
    if (!store.has(series, Flag.changed)) this.open(series, activity);
    const repeatsVersion = store.add(series, rows, row, minute, micros, bytes);
    activity.mostInMinute = Math.max(activity.mostInMinute, store.addToMinute(series, serverMs));
    if (repeatsVersion && !store.table.callOf(series).hasFailed) activity.repeatedVersions++;
    this.serverTimeInMinute += serverMs;
  }

  /** Counts requests of one minute, with the same call as this series, in all that it is part of. */
  addToGroups(
    series: number,
    minute: number,
    firstMicros: number,
    lastMicros: number,
    requests: number,
  ): void {
    if (minute < this.windows.firstMinute) return;
    const activity = this.activityOf(series);
    activity.requestsInMinute += requests;
    if (this.store.table.callOf(series).hasFailed)
      activity.countFailures(minute, firstMicros, lastMicros, requests);
    activity.count(minute, firstMicros, lastMicros, requests);
    activity.client.count(minute, firstMicros, lastMicros, requests);
    this.groups.total.count(minute, firstMicros, lastMicros, requests);
  }

  setDuration(series: number, startTime: number, duration: number): void {
    if (!this.isHeld(series)) return;
    this.store.willChange(series);
    this.store.setDuration(series, startTime, duration);
  }

  /** Counts the end of a watch in its own minute, and keeps what only the end tells. */
  noteEnd(series: number, minute: number): void {
    const activity = this.activityOf(series);
    this.willChange(activity);
    activity.countEnd(minute);
    const { traits, apiVersion, removedIn } = this.store.table.callOf(series).key;
    if ((traits & Trait.deprecated) === 0) return;
    activity.deprecatedWatches = { ...activity.deprecatedWatches, [apiVersion]: removedIn };
  }

  /** Empties the lists of what has changed. */
  endMinute(): void {
    for (const activity of this.changed) {
      for (const series of activity.takeChanged()) this.store.setFlag(series, Flag.changed, false);
    }
    this.changed = [];
    this.serverTimeInMinute = 0;
  }

  /** Returns the function that takes back everything added from now on. */
  beginTrial(): () => void {
    const undo = (this.undo = new Map<GroupCounter, () => void>());
    const { firstMinute, pool } = this.windows;
    const undoLists = pool.beginTrial();
    const undoSeries = this.store.beginTrial();
    this.willChange(this.total);
    return () => {
      for (const restore of undo.values()) restore();
      undoSeries();
      undoLists();
      this.undo = undefined;
      this.windows.beginAt(firstMinute);
      this.groups.forgetMembers();
    };
  }

  /** Readies a series to take the counts of others that are shed. */
  holdParent(series: number): void {
    this.store.fitTable();
    if (!this.isHeld(series)) this.hold(series, this.activityOf(series));
  }

  /** Frees series. Their requests stay counted in their activity and client. */
  drop(isGone: (series: number) => boolean): void {
    const writers = this.handles.takeWriters();
    for (const activity of this.groups.activities.values()) {
      activity.held = activity.held.filter((series) => {
        if (!isGone(series)) return true;
        this.store.free(series);
        this.handles.forget(series);
        this.heldSeries--;
        return false;
      });
    }
    this.groups.dropEmpty();
    this.reindex(writers.filter((series) => this.isHeld(series)));
  }

  /** Follows the series into a new table. `numbers` has the new number of each old one that is held. */
  moveTo(table: SeriesTable, numbers: Int32Array): void {
    const old = this.store;
    const writers = this.handles.takeWriters().map((series) => numbers[series]!);
    this.store = new SeriesStore(table, this.windows);
    this.handles = new Handles(this.store, (series) => this.activityOf(series));
    for (const activity of this.groups.activities.values()) {
      for (const series of activity.held) this.store.copyFrom(old, series, numbers[series]!);
      activity.held = activity.held.map((series) => numbers[series]!);
    }
    this.groups.forgetMembers();
    this.reindex(writers);
    this.packLists();
  }

  releaseHandles(): void {
    this.handles.release();
    this.groups.forgetMembers();
  }

  private activityOf(series: number): ActivityCounter {
    const { table } = this.store;
    return (this.activitiesByCall[table.callNumberOf(series)] ??= this.groups.activityOf(
      table.callOf(series),
    ));
  }

  /** Readies a series for its first request of this minute. */
  private open(series: number, activity: ActivityCounter): void {
    const { store } = this;
    if (!this.isHeld(series)) this.hold(series, activity);
    store.willChange(series);
    if (!store.isVisible(series)) {
      activity.forgetMembers();
      this.recall(series);
    }
    store.setFlag(series, Flag.changed);
    store.set(series, Field.requestsInMinute, 0);
    store.set(series, Field.serverTimeInMinute, 0);
    activity.idleSince = Math.min(activity.idleSince, store.lastSeen[series]!);
    if (!activity.markChanged(series, store.table.callOf(series))) return;
    this.changed.push(activity);
    this.willChange(activity);
    this.willChange(activity.client);
    activity.isNew = !activity.isVisible;
    if (activity.isNew) activity.client.forgetMembers();
  }

  private hold(series: number, activity: ActivityCounter): void {
    this.store.hold(series);
    this.heldSeries++;
    activity.held.push(series);
    if (this.store.has(series, Flag.write)) this.handles.addWriter(series);
    if (this.store.table.isFolded(series)) this.listParent(series);
  }

  /** A series that was shed gets its last request back from its parent. */
  private recall(series: number): void {
    const { store } = this;
    const { table } = store;
    const time = this.trace.lastSeenOf(table.hashOf(series));
    if (time === NONE || time < this.windows.start) return;
    store.setFlag(series, Flag.returned);
    const parents = this.parents.get(table.callNumberOf(series)) ?? [];
    for (const namespace of [table.namespaceOf(series), FOLDED]) {
      for (const parent of parents) {
        if (table.namespaceOf(parent) !== namespace) continue;
        store.willChange(parent);
        if (store.takeFromWindow(parent, minuteOf(time))) return store.addBareSample(series, time);
      }
    }
  }

  private willChange(counter: GroupCounter): void {
    if (this.undo?.has(counter) === false) this.undo.set(counter, counter.save());
  }

  private listParent(series: number): void {
    const call = this.store.table.callNumberOf(series);
    this.store.setFlag(series, Flag.parent);
    if (!this.parents.get(call)?.push(series)) this.parents.set(call, [series]);
  }

  private reindex(writers: readonly number[]): void {
    this.activitiesByCall = [];
    this.parents = new Map();
    for (const series of writers) this.handles.addWriter(series);
    for (const { held } of this.groups.activities.values()) {
      for (const series of held) if (this.store.has(series, Flag.parent)) this.listParent(series);
    }
  }

  private packLists(): void {
    const pool = new ListPool();
    for (const group of this.groups.all) group.moveList(pool);
    for (const { held } of this.groups.activities.values()) {
      for (const series of held) this.store.moveLists(series, pool);
    }
    this.windows.pool.close();
    this.windows.pool = pool;
  }
}
