import { Column, Stage, STAGE_MASK, TEXT_AUDIT_ID } from '../requests/block';
import { serverTime } from '../requests/row';
import { withRoom } from '../series/columns';
import type { SeriesTable } from '../series/series-table';
import { minuteOf, timeOf } from '../time';
import { EMPTY_LIST, lengthAt, type ListPool, startOf } from './list-pool';
import { Field, Flag, RECORD_WORDS } from './series-record';
import { addToWindows, Entry, EntryWords, microsInto, roomToGrow, timeAt, wordsBefore } from './timed-lists';
import type { Windows } from './window-counter';

export const RECENT_REQUESTS = 32;
/** Old samples go in batches, which costs less than one at a time. */
const MOST_SAMPLES = 48;
const MAX_INT32 = 2 ** 31 - 1;

/** The counts and latest requests of a cluster's series, in columns that their numbers index. */
export class SeriesStore {
  /** Valid for the series that are held. */
  lastSeen = new Float64Array();
  private records = new Int32Array();
  /** During a trial, for each series that it has touched: its number, its `lastSeen` and its record. */
  private saved: number[] | undefined = undefined;

  constructor(
    readonly table: SeriesTable,
    readonly windows: Windows,
  ) {
    this.fitTable();
  }

  get bytes(): number {
    return this.records.byteLength + this.lastSeen.byteLength;
  }

  /** Call before touching a series that the table has gained. */
  fitTable(): void {
    this.lastSeen = withRoom(this.lastSeen, this.table.size);
    this.records = withRoom(this.records, this.lastSeen.length * RECORD_WORDS);
  }

  get(series: number, field: number): number {
    return this.records[series * RECORD_WORDS + field]!;
  }

  set(series: number, field: number, value: number): void {
    this.records[series * RECORD_WORDS + field] = value;
  }

  has(series: number, flag: number): boolean {
    return (this.get(series, Field.flags) & flag) !== 0;
  }

  setFlag(series: number, flag: number, isOn = true): void {
    const flags = this.get(series, Field.flags);
    this.set(series, Field.flags, isOn ? flags | flag : flags & ~flag);
  }

  isVisible(series: number): boolean {
    return this.lastSeen[series]! >= this.windows.start;
  }

  sampleWordsOf(series: number): number {
    return this.has(series, Flag.write) ? EntryWords.write : EntryWords.read;
  }

  /** Whether that many of its recent requests are in the horizon, or from a given minute on. */
  hasAtLeast(series: number, requests: number, firstMinute = this.windows.firstMinute): boolean {
    const { pool } = this.windows;
    const list = this.get(series, Field.samples);
    const at = pool.lengthOf(list) - requests * this.sampleWordsOf(series);
    if (requests < 1 || requests > RECENT_REQUESTS || at < 0) return false;
    return pool.pageOf(list)[startOf(list) + at + Entry.minute]! >= firstMinute;
  }

  hold(series: number): void {
    this.set(series, Field.flags, Flag.held | (this.table.callOf(series).isWrite ? Flag.write : 0));
    this.lastSeen[series] = -Infinity;
  }

  free(series: number): void {
    this.windows.pool.release(this.get(series, Field.samples));
    this.windows.pool.release(this.get(series, Field.windows));
    this.records.fill(0, series * RECORD_WORDS, (series + 1) * RECORD_WORDS);
  }

  /** Counts the request in a row, and keeps it among the recent ones. Returns whether it repeats a version. */
  add(series: number, rows: Int32Array, row: number, minute: number, micros: number, bytes: number): boolean {
    const { records } = this;
    const { pool, firstMinute } = this.windows;
    const record = series * RECORD_WORDS;
    const flags = records[record + Field.flags]!;
    const at = this.addSample(series, minute, micros);
    const samples = records[record + Field.samples]!;
    const page = pool.pageOf(samples);
    const isComplete = (rows[row + Column.stage]! & STAGE_MASK) === Stage.complete;
    page[at + Entry.duration] = isComplete ? serverTime(rows, row) : 0;
    let repeatsVersion = false;
    if (flags & Flag.write) {
      const version = (page[at + Entry.version] = rows[row + Column.version]!);
      const result = (page[at + Entry.resultVersion] = rows[row + Column.resultVersion]!);
      page[at + Entry.digest] = rows[row + Column.digest]!;
      const before = at - EntryWords.write;
      repeatsVersion =
        before >= startOf(samples) &&
        page[before + Entry.minute]! >= firstMinute &&
        ((version !== 0 && version === page[before + Entry.version]) ||
          (result !== 0 && result === page[before + Entry.resultVersion]));
    }
    if (records[record + Field.windows] !== EMPTY_LIST || flags & Flag.parent)
      this.addToWindows(series, minute, micros, 1);
    if (flags & Flag.parent) this.keepLatestSample(series);
    this.keepIfLatest(series, rows, row, timeOf(minute, micros), bytes);
    return repeatsVersion;
  }

  /** Keeps what is quoted of a series' latest request. */
  private keepIfLatest(series: number, rows: Int32Array, row: number, time: number, bytes: number): void {
    if (time < this.lastSeen[series]!) return;
    const { records } = this;
    const record = series * RECORD_WORDS;
    this.lastSeen[series] = time;
    records[record + Field.latestBytes] = bytes;
    if (rows[row + Column.stage]! & TEXT_AUDIT_ID) records[record + Field.flags]! |= Flag.textAuditId;
    else records[record + Field.flags]! &= ~Flag.textAuditId;
    for (let word = 0; word < 4; word++)
      records[record + Field.auditId + word] = rows[row + Column.auditId + word]!;
  }

  /** Returns the series' requests in this minute so far. */
  addToMinute(series: number, serverMs: number): number {
    const { records } = this;
    const record = series * RECORD_WORDS;
    const sum = records[record + Field.serverTimeInMinute]! + serverMs;
    records[record + Field.serverTimeInMinute] = Math.min(sum, MAX_INT32);
    return ++records[record + Field.requestsInMinute]!;
  }

  /** Gives a sample its place and its time, and returns where it is in its page. The caller fills in the rest. */
  private addSample(series: number, minute: number, micros: number): number {
    const { pool } = this.windows;
    const words = this.sampleWordsOf(series);
    let list = this.get(series, Field.samples);
    if (!pool.hasRoom(list, words)) this.set(series, Field.samples, (list = this.makeRoomForSample(series)));
    const page = pool.pageOf(list);
    const start = startOf(list);
    let at = start + lengthAt(page, start);
    while (at > start && isAfter(page, at - words, minute, micros)) at -= words;
    pool.openGap(list, at, words);
    page[at + Entry.minute] = minute;
    page[at + Entry.micros] = micros;
    return at;
  }

  private addToWindows(series: number, minute: number, micros: number, requests: number): void {
    const { pool, firstMinute } = this.windows;
    const list = this.get(series, Field.windows);
    this.set(series, Field.windows, addToWindows(pool, list, minute, micros, requests, firstMinute));
  }

  setDuration(series: number, startTime: number, duration: number): void {
    const { pool } = this.windows;
    const words = this.sampleWordsOf(series);
    const list = this.writable(series, Field.samples);
    const page = pool.pageOf(list);
    const start = startOf(list);
    let at = start + pool.lengthOf(list) - words;
    while (at >= start && timeAt(page, at) > startTime) at -= words;
    if (at >= start && timeAt(page, at) === startTime) page[at + Entry.duration] = duration;
  }

  /** Adds the counts of another series. */
  absorb(parent: number, series: number): void {
    const { pool, firstMinute } = this.windows;
    const windows = this.get(series, Field.windows);
    const list = windows || this.get(series, Field.samples);
    const page = pool.pageOf(list);
    const step = windows ? EntryWords.window : this.sampleWordsOf(series);
    for (let at = startOf(list), end = at + pool.lengthOf(list); at < end; at += step) {
      if (page[at + Entry.minute]! < firstMinute) continue;
      const requests = windows ? page[at + Entry.requests]! : 1;
      this.addToWindows(parent, page[at + Entry.minute]!, page[at + Entry.micros]!, requests);
    }
    const lastSeen = this.lastSeen[series]!;
    if (lastSeen <= this.lastSeen[parent]!) return;
    this.addBareSample(parent, lastSeen);
    this.keepLatestSample(parent);
    for (let field: number = Field.latestBytes; field < RECORD_WORDS; field++)
      this.set(parent, field, this.get(series, field));
    this.setFlag(parent, Flag.textAuditId, this.has(series, Flag.textAuditId));
  }

  /** Whether one of its samples is in this minute. */
  hasMinute(series: number, minute: number): boolean {
    const { pool } = this.windows;
    const list = this.get(series, Field.samples);
    const before = wordsBefore(pool, list, this.sampleWordsOf(series), minute);
    return (
      before < pool.lengthOf(list) && pool.pageOf(list)[startOf(list) + before + Entry.minute] === minute
    );
  }

  /** Counts requests of which nothing but the minute is known. */
  addUnsampled(series: number, minute: number, micros: number, requests: number): void {
    if (requests === 0) return;
    if (this.get(series, Field.windows) === EMPTY_LIST) this.makeWindows(series, 0);
    this.addToWindows(series, minute, micros, requests);
  }

  /** Adds a sample of which only the time is known. */
  addBareSample(series: number, time: number): void {
    const at = this.addSample(series, minuteOf(time), microsInto(minuteOf(time), time));
    const page = this.windows.pool.pageOf(this.get(series, Field.samples));
    page.fill(0, at + Entry.duration, at + this.sampleWordsOf(series));
    this.lastSeen[series] = Math.max(this.lastSeen[series]!, time);
  }

  /** Takes one request out of a parent's window. False if it has none in that minute. */
  takeFromWindow(parent: number, minute: number): boolean {
    const { pool } = this.windows;
    const list = this.writable(parent, Field.windows);
    const page = pool.pageOf(list);
    const before = wordsBefore(pool, list, EntryWords.window, minute);
    const at = startOf(list) + before;
    if (before === pool.lengthOf(list) || page[at + Entry.minute] !== minute) return false;
    if (--page[at + Entry.requests]! === 0) pool.cut(list, at, EntryWords.window);
    return true;
  }

  /** Returns the function that puts back each series for which `willChange` is called. The pool must be in a trial. */
  beginTrial(): () => void {
    const saved: number[] = (this.saved = []);
    return () => {
      for (let at = 0; at < saved.length; at += RECORD_WORDS) {
        const series = saved[at++]!;
        this.lastSeen[series] = saved[at++]!;
        // A series that was new in the trial stays among its object's writers.
        saved[at + Field.nextWriter] = this.get(series, Field.nextWriter);
        for (let field = 0; field < RECORD_WORDS; field++) this.set(series, field, saved[at + field]!);
      }
      this.saved = undefined;
    };
  }

  willChange(series: number): void {
    const { saved } = this;
    if (saved === undefined || this.has(series, Flag.saved)) return;
    saved.push(series, this.lastSeen[series]!);
    for (let field = 0; field < RECORD_WORDS; field++) saved.push(this.get(series, field));
    this.setFlag(series, Flag.saved);
  }

  copyFrom(source: SeriesStore, from: number, to: number): void {
    for (let field = 0; field < RECORD_WORDS; field++) this.set(to, field, source.get(from, field));
    this.lastSeen[to] = source.lastSeen[from]!;
  }

  /** Copies its lists, less what the horizon has left behind, into the pool that will replace the present one. */
  moveLists(series: number, newPool: ListPool): void {
    const { pool, firstMinute } = this.windows;
    const move = (field: number, words: number) => {
      const list = this.get(series, field);
      const expired = wordsBefore(pool, list, words, firstMinute);
      // A series that has repeated will probably go on, and would have to move again at once.
      const room = pool.lengthOf(list) - expired > words ? words : 0;
      this.set(series, field, newPool.copyFrom(pool, list, expired, room));
    };
    move(Field.samples, this.sampleWordsOf(series));
    move(Field.windows, EntryWords.window);
  }

  /** A parent's requests are many callers' on many objects. Their times would look like one fast loop. */
  private keepLatestSample(parent: number): void {
    const { pool } = this.windows;
    const list = this.get(parent, Field.samples);
    pool.cut(list, startOf(list), pool.lengthOf(list) - this.sampleWordsOf(parent));
  }

  private writable(series: number, field: number): number {
    const { pool } = this.windows;
    if (!pool.hasRoom(this.get(series, field), 0))
      this.set(series, field, pool.reshape(this.get(series, field), 0, 0));
    return this.get(series, field);
  }

  private makeRoomForSample(series: number): number {
    const { pool, firstMinute } = this.windows;
    const words = this.sampleWordsOf(series);
    const list = this.get(series, Field.samples);
    if (list === EMPTY_LIST) return pool.create(words);
    const length = pool.lengthOf(list);
    const expired = wordsBefore(pool, list, words, firstMinute);
    const surplus = length - RECENT_REQUESTS * words;
    if (surplus > expired && this.get(series, Field.windows) === EMPTY_LIST)
      this.makeWindows(series, expired);
    const dropped = Math.max(expired, surplus);
    const kept = length - dropped;
    const room = surplus < 0 && expired > 0 ? expired : roomToGrow(kept, words);
    return pool.reshape(list, dropped, Math.min(room, MOST_SAMPLES * words - kept));
  }

  /** The samples are about to lose requests that the horizon still holds. */
  private makeWindows(series: number, expiredWords: number): void {
    const { pool } = this.windows;
    const list = this.get(series, Field.samples);
    const page = pool.pageOf(list);
    const end = startOf(list) + pool.lengthOf(list);
    for (let at = startOf(list) + expiredWords; at < end; at += this.sampleWordsOf(series)) {
      this.addToWindows(series, page[at + Entry.minute]!, page[at + Entry.micros]!, 1);
    }
  }
}

function isAfter(page: Int32Array, at: number, minute: number, micros: number): boolean {
  return (page[at + Entry.minute]! - minute || page[at + Entry.micros]! - micros) > 0;
}
