import {
  type Block,
  Column,
  minuteOf,
  type NamedSeries,
  ROW_WORDS,
  Stage,
  STAGE_MASK,
} from '@loopwatch/core';
import type { KafkaRecord } from '../client/record-batches';
import { encodeBlock, type Run } from '../formats/block';

/** A block stays well within a broker's default limit of 1 MB. */
const FULL_BYTES = 500_000;
const ROW_BYTES = 48;
const FIRST_ROWS = 16;

/** The records of one fetch of one source, with the time at which each arrived. */
export interface SourceBatch {
  readonly source: string;
  readonly records: readonly KafkaRecord[];
  readonly arrivals: Float64Array;
}

/** Row starts in the order of their records. The reader adds those that the scanner declined at the end. */
function inRecordOrder(rows: Int32Array): number[] {
  const starts: number[] = [];
  let isSorted = true;
  for (let row = 0; row < rows.length; row += ROW_WORDS) {
    isSorted &&= row === 0 || rows[row + Column.record]! >= rows[row - ROW_WORDS + Column.record]!;
    starts.push(row);
  }
  return isSorted ? starts : starts.sort((a, b) => rows[a + Column.record]! - rows[b + Column.record]!);
}

/** Evidence quotes the latest request of a series in a minute, so the other audit ids need not travel. */
function sampleAuditIds(series: readonly NamedSeries[], rows: Int32Array): Uint8Array {
  const keeps = new Uint8Array(rows.length / ROW_WORDS);
  const latest = new Int32Array(series.length).fill(-1);
  for (let row = 0; row < rows.length; row += ROW_WORDS) {
    keeps[row / ROW_WORDS] = 1;
    const index = rows[row + Column.series]!;
    // Of a request with several stages, it is not yet known which copy will count.
    if ((rows[row + Column.stage]! & STAGE_MASK) !== Stage.complete || series[index]!.key.verb === 'watch')
      continue;
    const rival = latest[index]!;
    const isSameMinute = rival >= 0 && rows[rival + Column.minute] === rows[row + Column.minute];
    const lead = isSameMinute ? rows[row + Column.micros]! - rows[rival + Column.micros]! : 0;
    if (lead !== 0) keeps[(lead > 0 ? rival : row) / ROW_WORDS] = 0;
    if (lead >= 0) latest[index] = row;
  }
  return keeps;
}

/** Gathers one cluster's events from all of this worker's sources. */
export class BlockBuilder {
  private readonly finished: Buffer[] = [];
  private series: NamedSeries[] = [];
  private indexById = new Map<string, number>();
  private runs: { -readonly [Field in keyof Run]: Run[Field] }[] = [];
  private rows = new Int32Array(FIRST_ROWS * ROW_WORDS);
  private end = 0;
  private arrival = 0;
  private onTimeArrival = 0;
  private bytes = 0;

  constructor(private readonly cluster: string) {}

  /** Returns about how many bytes it has grown by. */
  add(block: Block, { source, records, arrivals }: SourceBatch): number {
    const ownIndex = new Int32Array(block.series.length).fill(-1);
    const from = block.rows;
    let grown = -this.bytes;
    let run: (typeof this.runs)[number] | undefined;
    let previousRecord = -1;
    let index = 0;
    for (const start of inRecordOrder(from)) {
      const record = from[start + Column.record]!;
      const { offset } = records[record]!;
      index = record === previousRecord ? index + 1 : 0;
      previousRecord = record;
      if (this.bytes >= FULL_BYTES) {
        grown += this.bytes;
        this.finish();
        ownIndex.fill(-1);
        run = undefined;
      }
      if (run === undefined) this.runs.push((run = { source, offset, index, events: 0 }));
      run.events++;

      const row = this.newRow();
      const { rows } = this;
      for (let word = 0; word < ROW_WORDS; word++) rows[row + word] = from[start + word]!;
      const series = from[start + Column.series]!;
      if (ownIndex[series]! < 0) ownIndex[series] = this.indexOf(block.series[series]!);
      rows[row + Column.series] = ownIndex[series]!;
      rows[row + Column.record] = offset - run.offset;
      this.noteArrival(arrivals[record]!, rows[row + Column.minute]!);
    }
    return grown + this.bytes;
  }

  build(): Buffer[] {
    if (this.end > 0) this.finish();
    return this.finished;
  }

  private noteArrival(arrival: number, minute: number): void {
    if (arrival > this.arrival) this.arrival = arrival;
    const minutesOld = minuteOf(arrival) - minute;
    if (arrival > this.onTimeArrival && (minutesOld === 0 || minutesOld === 1)) this.onTimeArrival = arrival;
  }

  private newRow(): number {
    if (this.end === this.rows.length) {
      const larger = new Int32Array(this.end * 4);
      larger.set(this.rows);
      this.rows = larger;
    }
    this.bytes += ROW_BYTES;
    return (this.end += ROW_WORDS) - ROW_WORDS;
  }

  private indexOf(series: NamedSeries): number {
    const known = this.indexById.get(series.id);
    if (known !== undefined) return known;
    this.bytes += Buffer.byteLength(series.id);
    this.indexById.set(series.id, this.series.length);
    return this.series.push(series) - 1;
  }

  private finish(): void {
    const { cluster, arrival, onTimeArrival, series, runs } = this;
    const rows = this.rows.subarray(0, this.end);
    this.finished.push(
      encodeBlock({ cluster, arrival, onTimeArrival, series, runs, rows }, sampleAuditIds(series, rows)),
    );
    this.series = [];
    this.indexById = new Map();
    this.runs = [];
    this.end = this.arrival = this.onTimeArrival = this.bytes = 0;
  }
}
