import type { ApiObject, Request, Series } from '../detector/view';
import type { Outcome } from '../report';
import { unpackAuditId } from '../requests/audit-id';
import { nameSeries, type SeriesKey } from '../requests/series-key';
import { EMPTY_LIST, startOf } from './list-pool';
import { Field, Flag } from './series-record';
import { RECENT_REQUESTS, type SeriesStore } from './series-store';
import { Entry, EntryWords, timeAt } from './timed-lists';
import { WindowCounter, type Windows } from './window-counter';

/** What a handle needs of the cluster around it. */
export interface HandleSource {
  readonly store: SeriesStore;
  objectOf(series: SeriesHandle): ApiObject | null;
  isWritten(series: number): boolean;
}

const NO_SERIES: readonly Series[] = [];

/** A detector's view of one numbered series. It holds no counts, so it can be dropped and made again. */
export class SeriesHandle extends WindowCounter implements Series {
  answers: unknown[] | undefined = undefined;
  private readonly store: SeriesStore;
  private knownKey: SeriesKey | undefined = undefined;
  private knownId: string | undefined = undefined;
  private knownObject: ApiObject | null | undefined = undefined;

  constructor(
    private readonly source: HandleSource,
    readonly number: number,
    readonly activity: Series['activity'],
    readonly call: SeriesKey,
    readonly outcome: Outcome,
  ) {
    super();
    this.store = source.store;
  }

  get key(): SeriesKey {
    return (this.knownKey ??= this.store.table.keyOf(this.number));
  }

  get namespace(): string {
    return this.store.table.namespaceOf(this.number);
  }

  get id(): string {
    return (this.knownId ??= nameSeries(this.key).id);
  }

  get object(): ApiObject | null {
    if (this.knownObject === undefined) this.knownObject = this.source.objectOf(this);
    return this.knownObject;
  }

  get writes(): readonly Series[] {
    return (this.source.isWritten(this.number) && this.object?.writes) || NO_SERIES;
  }

  get lastSeen(): number {
    return this.store.lastSeen[this.number]!;
  }

  get latestBytes(): number {
    return this.store.get(this.number, Field.latestBytes);
  }

  get requestsInMinute(): number {
    return this.inMinute(Field.requestsInMinute);
  }

  get serverTimeInMinute(): number {
    return this.inMinute(Field.serverTimeInMinute);
  }

  get latestAuditId(): string {
    const words = [0, 1, 2, 3].map((word) => this.store.get(this.number, Field.auditId + word));
    return unpackAuditId(words, this.store.has(this.number, Flag.textAuditId));
  }

  protected get windows(): Windows {
    return this.store.windows;
  }

  protected get list(): number {
    return this.store.get(this.number, Field.windows) || this.samples;
  }

  protected get sampleWords(): number {
    return this.store.get(this.number, Field.windows) === EMPTY_LIST
      ? this.store.sampleWordsOf(this.number)
      : 0;
  }

  private get samples(): number {
    return this.store.get(this.number, Field.samples);
  }

  hasAtLeast(requests: number): boolean {
    return this.store.hasAtLeast(this.number, requests);
  }

  recent(most = RECENT_REQUESTS): Request[] {
    const page = this.windows.pool.pageOf(this.samples);
    const words = this.store.sampleWordsOf(this.number);
    const isWrite = words === EntryWords.write;
    const end = this.endOfSamples();
    const requests: Request[] = [];
    for (let at = this.firstRecentSample(most, words); at < end; at += words) {
      requests.push({
        series: this,
        time: timeAt(page, at),
        duration: page[at + Entry.duration]!,
        version: isWrite ? page[at + Entry.version]! : 0,
        resultVersion: isWrite ? page[at + Entry.resultVersion]! : 0,
        digest: isWrite ? page[at + Entry.digest]! : 0,
      });
    }
    return requests;
  }

  recentTimes(): number[] {
    const page = this.windows.pool.pageOf(this.samples);
    const words = this.store.sampleWordsOf(this.number);
    const end = this.endOfSamples();
    const times: number[] = [];
    for (let at = this.firstRecentSample(RECENT_REQUESTS, words); at < end; at += words)
      times.push(timeAt(page, at));
    return times;
  }

  private inMinute(field: Field): number {
    return this.store.has(this.number, Flag.changed) ? this.store.get(this.number, field) : 0;
  }

  private endOfSamples(): number {
    return startOf(this.samples) + this.windows.pool.lengthOf(this.samples);
  }

  private firstRecentSample(most: number, words: number): number {
    const { pool, firstMinute } = this.windows;
    const page = pool.pageOf(this.samples);
    const end = this.endOfSamples();
    let at = Math.max(startOf(this.samples), end - Math.min(most, RECENT_REQUESTS) * words);
    while (at < end && page[at + Entry.minute]! < firstMinute) at += words;
    return at;
  }
}
