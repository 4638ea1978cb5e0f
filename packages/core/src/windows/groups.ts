import type { Activity, CallTest, Client, Counter } from '../detector/view';
import type { NormalTraffic } from '../normal/normal-traffic';
import type { ClientClass } from '../requests/client-class';
import { productOf } from '../requests/identity';
import type { Call } from '../series/split-series';
import { timeOf } from '../time';
import type { Handles } from './handles';
import { EMPTY_LIST, type ListPool } from './list-pool';
import type { SeriesHandle } from './series-handle';
import { RECENT_REQUESTS } from './series-store';
import { addToWindows, EntryWords, SPARE_WINDOWS, wordsBefore } from './timed-lists';
import { WindowCounter, Windows } from './window-counter';

/** What activities need of the cluster around them. It can be replaced between minutes. */
export interface GroupContext {
  readonly handles: Handles;
}

/** The windows of many series together. They stay exact whatever is shed. */
export class GroupCounter extends WindowCounter {
  lastSeen = -Infinity;
  protected list = EMPTY_LIST;
  protected readonly sampleWords = 0;

  constructor(protected readonly windows: Windows) {
    super();
  }

  count(minute: number, firstMicros: number, lastMicros: number, requests: number): void {
    const { pool, firstMinute } = this.windows;
    this.list = addToWindows(pool, this.list, minute, firstMicros, requests, firstMinute);
    this.lastSeen = Math.max(this.lastSeen, timeOf(minute, lastMicros));
  }

  /** Returns the function that puts the counter back as it is now. The pool must be in a trial. */
  save(): () => void {
    const { lastSeen, list } = this;
    return () => {
      this.lastSeen = lastSeen;
      this.list = list;
    };
  }

  moveList(newPool: ListPool): void {
    const { pool, firstMinute } = this.windows;
    const expired = wordsBefore(pool, this.list, EntryWords.window, firstMinute);
    const kept = pool.lengthOf(this.list) - expired;
    const room = Math.min(kept, SPARE_WINDOWS * EntryWords.window);
    this.list = newPool.copyFrom(pool, this.list, expired, room);
  }
}

/** A counter whose members are listed for detectors. They all ask, so the list is kept while it holds. */
abstract class Group<Member extends WindowCounter> extends GroupCounter {
  private visible: readonly Member[] | undefined = undefined;
  private earliestSeen = 0;

  /** Call when a member is about to become visible, or has been removed. */
  forgetMembers(): void {
    this.visible = undefined;
  }

  protected abstract findVisible(): Member[];

  protected visibleMembers(): readonly Member[] {
    if (this.visible && this.earliestSeen >= this.windows.start) return this.visible;
    const members = this.findVisible();
    let earliestSeen = Infinity;
    for (const member of members) earliestSeen = Math.min(earliestSeen, member.lastSeen);
    this.earliestSeen = earliestSeen;
    return (this.visible = members);
  }
}

export class ClientCounter extends Group<ActivityCounter> implements Client {
  readonly id: string;
  readonly account: string;
  readonly product: string;
  held: ActivityCounter[] = [];
  class: ClientClass;

  constructor(windows: Windows, normal: NormalTraffic, { clientId, key }: Call) {
    super(windows);
    this.id = clientId;
    this.account = key.user;
    this.product = productOf(key.agent);
    this.class = normal.classOf(this.account, this.product);
  }

  get activities(): readonly ActivityCounter[] {
    return this.visibleMembers();
  }

  protected findVisible(): ActivityCounter[] {
    return this.held.filter((activity) => activity.isVisible);
  }
}

const NOTHING: Counter = new GroupCounter(new Windows());
const NO_VERSIONS: Readonly<Record<string, string>> = {};
const NO_SERIES: readonly never[] = [];

export class ActivityCounter extends Group<SeriesHandle> implements Activity {
  readonly id: string;
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  /** Series by number, in the order of their first requests. The next sweep frees those past the horizon. */
  held: number[] = [];
  deprecatedWatches = NO_VERSIONS;
  changedTraits = 0;
  failedOpenInMinute = false;
  /** The earliest time at which one of this minute's series had its request before; -Infinity for a new one. */
  idleSince = Infinity;
  /** The horizon held none of its requests before this minute. */
  isNew = false;

  requestsInMinute = 0;
  mostInMinute = 0;
  failedInMinute = 0;
  repeatedVersions = 0;
  private failureCounter: GroupCounter | undefined = undefined;
  private endCounter: GroupCounter | undefined = undefined;
  private changedNumbers: number[] | undefined = undefined;
  private changedHandles: readonly SeriesHandle[] | undefined = undefined;

  constructor(
    windows: Windows,
    private readonly cluster: GroupContext,
    readonly client: ClientCounter,
    public answers: unknown[],
    { activityId, key }: Call,
  ) {
    super(windows);
    this.id = activityId;
    this.verb = key.verb;
    this.group = key.group;
    this.resource = key.resource;
    this.subresource = key.subresource;
  }

  get series(): readonly SeriesHandle[] {
    return this.visibleMembers();
  }

  get changed(): readonly SeriesHandle[] {
    const { changedNumbers, cluster } = this;
    if (changedNumbers === undefined) return NO_SERIES;
    return (this.changedHandles ??= changedNumbers.map((series) => cluster.handles.of(series)));
  }

  get changedCount(): number {
    return this.changedNumbers?.length ?? 0;
  }

  /** Stops at the first that fails, and makes no handle for the rest. */
  everyChanged(test: (series: SeriesHandle, now: number) => boolean, now: number): boolean {
    const { changedNumbers = NO_SERIES, cluster } = this;
    for (const series of changedNumbers) if (!test(cluster.handles.of(series), now)) return false;
    return true;
  }

  get failed(): readonly SeriesHandle[] {
    if (this.failedInMinute === 0) return NO_SERIES;
    const { table } = this.cluster.handles.store;
    return this.handlesOf(this.changedNumbers, (series) => table.callOf(series).hasFailed);
  }

  get failures(): Counter {
    return this.failureCounter ?? NOTHING;
  }

  get watchEnds(): Counter {
    return this.endCounter ?? NOTHING;
  }

  changedWithAtLeast(requests: number): readonly SeriesHandle[] {
    const { store } = this.cluster.handles;
    const sampled = Math.min(Math.max(requests, 1), RECENT_REQUESTS);
    const found = this.handlesOf(this.changedNumbers, (series) => store.hasAtLeast(series, sampled));
    return requests <= sampled ? found : found.filter((series) => series.countSince(-Infinity) >= requests);
  }

  sampleOfChanged(most: number): readonly SeriesHandle[] {
    const { changedNumbers = NO_SERIES, cluster } = this;
    if (changedNumbers.length <= most) return this.changed;
    return changedNumbers.slice(0, most).map((series) => cluster.handles.of(series));
  }

  changedWhere(test: CallTest): readonly SeriesHandle[] {
    const { table } = this.cluster.handles.store;
    return this.handlesOf(this.changedNumbers, (series) => test(table.callOf(series).key));
  }

  seriesWhere(test: CallTest): readonly SeriesHandle[] {
    const { store } = this.cluster.handles;
    return this.handlesOf(
      this.held,
      (series) => test(store.table.callOf(series).key) && store.isVisible(series),
    );
  }

  countFailures(minute: number, firstMicros: number, lastMicros: number, requests: number): void {
    this.failedInMinute += requests;
    (this.failureCounter ??= new GroupCounter(this.windows)).count(minute, firstMicros, lastMicros, requests);
  }

  countEnd(minute: number): void {
    (this.endCounter ??= new GroupCounter(this.windows)).count(minute, 0, 0, 1);
  }

  override save(): () => void {
    const { deprecatedWatches, failureCounter, endCounter } = this;
    const restoreCounts = super.save();
    const restoreFailures = failureCounter?.save();
    const restoreEnds = endCounter?.save();
    return () => {
      restoreCounts();
      restoreFailures?.();
      restoreEnds?.();
      this.failureCounter = failureCounter;
      this.endCounter = endCounter;
      this.deprecatedWatches = deprecatedWatches;
    };
  }

  override moveList(newPool: ListPool): void {
    super.moveList(newPool);
    this.failureCounter?.moveList(newPool);
    this.endCounter?.moveList(newPool);
  }

  /** Returns whether it is the first in this minute. */
  markChanged(series: number, { key }: Call): boolean {
    this.changedTraits |= key.traits;
    this.failedOpenInMinute ||= key.failedOpen !== '';
    return (this.changedNumbers ??= []).push(series) === 1;
  }

  takeChanged(): readonly number[] {
    const numbers = this.changedNumbers ?? NO_SERIES;
    this.changedNumbers = this.changedHandles = undefined;
    this.requestsInMinute = 0;
    this.changedTraits = this.mostInMinute = this.failedInMinute = this.repeatedVersions = 0;
    this.idleSince = Infinity;
    this.failedOpenInMinute = false;
    return numbers;
  }

  private handlesOf(
    numbers: readonly number[] = NO_SERIES,
    test: (series: number) => boolean,
  ): SeriesHandle[] {
    const { handles } = this.cluster;
    const found: SeriesHandle[] = [];
    for (const series of numbers) if (test(series)) found.push(handles.of(series));
    return found;
  }

  protected findVisible(): SeriesHandle[] {
    const { handles } = this.cluster;
    const visible: SeriesHandle[] = [];
    for (const series of this.held) if (handles.store.isVisible(series)) visible.push(handles.of(series));
    return visible;
  }
}
