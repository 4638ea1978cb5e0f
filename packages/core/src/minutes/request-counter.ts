import { Column, ROW_WORDS, Stage, STAGE_MASK } from '../requests/block';
import { filedMinute, isLongCallEnd, receivedTime, shortId } from '../requests/row';
import { CountedIds } from './counted-ids';
import { fullestCopies } from './fullest-copies';
import { IdSet } from './id-set';
import type { MinuteTable } from './minute-table';

/** An aggregated API logs its copy of a request a moment after the front server, perhaps in the next minute. */
const BOUNDARY_MICROS = 5_000_000;
const LAST_MICROS = 60_000_000 - BOUNDARY_MICROS;

/** Takes each request once. `row` is an offset into the table that is being counted. */
export interface RequestSink {
  request(row: number, time: number, bytes: number): void;
  /** A long call that was counted at its start has ended. */
  ended(row: number): void;
  /** A request was counted when only its arrival was known, and its outcome has come since. */
  lateOutcome?(): void;
  /** The table has no more. */
  finish?(): void;
}

/** Turns events into requests. Minutes must be counted oldest first. */
export class RequestCounter {
  /** Whether this log records the starts of long calls. Some audit policies leave that stage out. */
  logsStarts: boolean;
  private readonly ids: CountedIds;
  private boundary = { minute: NaN, ids: new IdSet(0) };
  /** Ids before this minute have been dropped. */
  private remembersFrom = -Infinity;

  constructor(
    private readonly horizonMinutes: number,
    { logsStarts = false, isWholeLog = false } = {},
  ) {
    this.logsStarts = logsStarts;
    this.ids = new CountedIds(isWholeLog);
  }

  /** The oldest minute whose ids are kept. */
  get oldestMinute(): number {
    return this.ids.oldestMinute();
  }

  get bytes(): number {
    return this.ids.bytes;
  }

  count(minute: number, table: MinuteTable, sink: RequestSink): void {
    const { rows } = table;
    const { calls, ends, bytes, reused } = fullestCopies(table);
    const justBefore = this.boundary.minute === minute - 1 ? this.boundary.ids : undefined;
    const lastEarly = calls.findLastIndex((row) => rows[row + Column.micros]! < LAST_MICROS);
    const atEnd = new IdSet(calls.length - 1 - lastEarly);
    let withoutOutcome: Set<number> | undefined;

    for (let index = 0; index < calls.length; index++) {
      const row = calls[index]!;
      const micros = rows[row + Column.micros]!;
      const isReused = reused?.has(shortId(rows, row)) ?? false;
      if (micros < BOUNDARY_MICROS && !isReused && justBefore?.has(rows, row)) continue;
      if (micros >= LAST_MICROS && !isReused) atEnd.add(rows, row);
      const stage = rows[row + Column.stage]! & STAGE_MASK;
      if (stage !== Stage.complete) this.logsStarts = true;
      if (stage === Stage.received) (withoutOutcome ??= new Set()).add(shortId(rows, row));
      sink.request(row, receivedTime(rows, row), bytes[row / ROW_WORDS]!);
    }
    for (let index = 0; index < ends.length; index++) this.countEnd(table, ends[index]!, sink);
    sink.finish?.();
    this.boundary = { minute, ids: atEnd };
    this.ids.seal(minute, table, withoutOutcome);
  }

  /** Whether a repeat of one of this minute's events would be known. */
  remembers(minute: number): boolean {
    return minute >= this.remembersFrom;
  }

  /** Counts events whose minutes are sealed. Returns whether any of them told something new. */
  countLate(table: MinuteTable, sink: RequestSink): boolean {
    const { rows } = table;
    let foundNew = false;
    for (let row = 0; row < table.end; row += ROW_WORDS) {
      const minute = filedMinute(rows, row);
      const isArrival = (rows[row + Column.stage]! & STAGE_MASK) === Stage.received;
      if (!isArrival && this.ids.lacksOutcome(minute, rows, row)) foundNew = true;
      if (this.ids.has(minute, rows, row) || this.hasCopyAcrossBoundary(rows, row)) continue;
      foundNew = true;
      // Another stage with the outcome will follow, or has been counted.
      if (isArrival) continue;
      if (isLongCallEnd(rows, row)) this.countEnd(table, row, sink);
      else sink.request(row, receivedTime(rows, row), rows[row + Column.bytes]!);
      if (this.remembers(minute)) this.ids.addLate(minute, rows, row);
    }
    sink.finish?.();
    return foundNew;
  }

  forgetBefore(minute: number): void {
    this.remembersFrom = Math.max(this.remembersFrom, minute);
    this.ids.forget((sealed) => sealed < minute);
  }

  /** Returns the function that takes back everything counted after `sealedMinute`. */
  beginTrial(sealedMinute: number): () => void {
    const { boundary, logsStarts } = this;
    return () => {
      this.boundary = boundary;
      this.logsStarts = logsStarts;
      this.ids.forget((minute) => minute > sealedMinute);
    };
  }

  private hasCopyAcrossBoundary(rows: Int32Array, row: number): boolean {
    if (isLongCallEnd(rows, row)) return false;
    const minute = rows[row + Column.minute]!;
    const micros = rows[row + Column.micros]!;
    if (micros < BOUNDARY_MICROS) return this.ids.has(minute - 1, rows, row);
    return micros >= LAST_MICROS && this.ids.has(minute + 1, rows, row);
  }

  private countEnd(table: MinuteTable, row: number, sink: RequestSink): void {
    const { rows } = table;
    const startMinute = rows[row + Column.minute]!;
    const start = receivedTime(rows, row);
    const bytes = rows[row + Column.bytes]!;
    const isStartForgotten =
      startMinute < this.remembersFrom || filedMinute(rows, row) - startMinute >= this.horizonMinutes;
    if (isStartForgotten) {
      if (!this.logsStarts) sink.request(row, start + rows[row + Column.duration]!, bytes);
    } else if (this.ids.has(startMinute, rows, row)) {
      sink.ended(row);
      const hasFailed = table.series.callOf(table.seriesAt(row)).key.code >= 400;
      if (hasFailed && this.ids.lacksOutcome(startMinute, rows, row)) sink.lateOutcome?.();
    } else {
      sink.request(row, start, bytes);
    }
  }
}
