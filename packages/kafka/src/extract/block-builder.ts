import {
  type Block,
  Column,
  filedMinute,
  receivedTime,
  ROW_WORDS,
  scratchWords,
  splitSeries,
  type SplitSeries,
  Stage,
  STAGE_MASK,
} from '@loopwatch/core';
import { encodeBlock, type EncodedBlock } from '../formats/block';
import { LONGEST_ROW_BYTES, type Run } from '../formats/rows';
import { SeriesTable } from '../formats/series-table';

/** Well within one fetch, whatever the broker would take. */
const LARGEST_BLOCK_BYTES = 400_000;
/** Kept free for the row that fills a block, which may bring a long series with it. */
const LAST_ROW_BYTES = 40_000;
/** A run's offset and counts, beside its source's name. */
const RUN_BYTES = 24;

/** What a block needs of each record in one fetch. The records would keep the whole fetch in memory. */
export interface SourceBatch {
  readonly source: string;
  readonly offsets: readonly number[];
  readonly arrivals: readonly number[];
  readonly streams: readonly (string | undefined)[];
}

/** One cluster's events from one fetch. */
export interface Piece {
  readonly block: Block;
  readonly batch: SourceBatch;
}

/** The reader puts the rows of records that the scanner declined at the end. */
function inRecordOrder(rows: Int32Array): Int32Array {
  const recordAt = (row: number) => rows[row + Column.record]!;
  let row = ROW_WORDS;
  while (row < rows.length && recordAt(row) >= recordAt(row - ROW_WORDS)) row += ROW_WORDS;
  if (row >= rows.length) return rows;
  const starts = Array.from({ length: rows.length / ROW_WORDS }, (_, index) => index * ROW_WORDS);
  const sorted = new Int32Array(rows.length);
  for (const [index, start] of starts.sort((a, b) => recordAt(a) - recordAt(b)).entries())
    sorted.set(rows.subarray(start, start + ROW_WORDS), index * ROW_WORDS);
  return sorted;
}

/** Evidence quotes the latest request of a series in a minute, so the other audit ids need not travel. */
function sampleAuditIds(series: readonly SplitSeries[], rows: Int32Array): Int32Array {
  const keeps = scratchWords(rows.length / ROW_WORDS);
  const latest = scratchWords(series.length).fill(-1);
  for (let row = 0; row < rows.length; row += ROW_WORDS) {
    keeps[row / ROW_WORDS] = 1;
    const index = rows[row + Column.series]!;
    // Of a request with several stages, it is not yet known which copy will count.
    if (
      (rows[row + Column.stage]! & STAGE_MASK) !== Stage.complete ||
      series[index]!.call.key.verb === 'watch'
    )
      continue;
    const rival = latest[index]!;
    const isSameMinute = rival >= 0 && rows[rival + Column.minute] === rows[row + Column.minute];
    const lead = isSameMinute ? rows[row + Column.micros]! - rows[rival + Column.micros]! : 0;
    if (lead !== 0) keeps[(lead > 0 ? rival : row) / ROW_WORDS] = 0;
    if (lead >= 0) latest[index] = row;
  }
  return keeps;
}

/** Joins a cluster's pieces into blocks. It keeps nothing between calls, so one serves every cluster. */
export class BlockBuilder {
  private readonly fullBytes: number;
  private readonly rows: Int32Array;
  private readonly finished: EncodedBlock[] = [];
  private table = new SeriesTable();
  private runs: { -readonly [Field in keyof Run]: Run[Field] }[] = [];
  private end = 0;
  private arrival = 0;
  private runBytes = 0;

  constructor(largestRecordBytes: number) {
    this.fullBytes = Math.min(largestRecordBytes, LARGEST_BLOCK_BYTES) - LAST_ROW_BYTES;
    this.rows = new Int32Array(Math.ceil(this.fullBytes / LONGEST_ROW_BYTES) * ROW_WORDS);
  }

  build(cluster: string, pieces: readonly Piece[]): EncodedBlock[] {
    for (const piece of pieces) this.add(piece);
    if (this.end > 0) this.finish(cluster);
    return this.finished.splice(0);
  }

  private add({ block, batch: { source, offsets, arrivals, streams } }: Piece): void {
    const { rows } = this;
    const from = inRecordOrder(block.rows);
    const notes = block.notes ?? [];
    let nextNote = 0;
    let run: (typeof this.runs)[number] | undefined;
    let previousRecord = -1;
    let index = 0;
    for (let start = 0; start < from.length; start += ROW_WORDS) {
      const record = from[start + Column.record]!;
      const offset = offsets[record]!;
      index = record === previousRecord ? index + 1 : 0;
      previousRecord = record;
      if (this.bytes >= this.fullBytes) {
        this.finish(block.cluster);
        run = undefined;
      }
      if (run === undefined) {
        this.runs.push((run = { source, offset, index, events: 0 }));
        this.runBytes += source.length + RUN_BYTES;
      }
      run.events++;

      const row = this.end;
      this.end += ROW_WORDS;
      for (let word = 0; word < ROW_WORDS; word++) rows[row + word] = from[start + word]!;
      rows[row + Column.series] = this.table.indexOf(splitSeries(block.series[rows[row + Column.series]!]!));
      rows[row + Column.record] = offset - run.offset;
      this.arrival = Math.max(this.arrival, arrivals[record]!);
      const stream = streams[record];
      if (stream !== undefined) this.table.noteStream(stream, filedMinute(rows, row));
      // Notes are in the order of their rows. Each goes into its row's block, so that a replay has both or neither.
      while (notes[nextNote]?.time === receivedTime(rows, row)) this.table.addNote(notes[nextNote++]!);
    }
    while (nextNote < notes.length) this.table.addNote(notes[nextNote++]!);
  }

  /** The most that the block in hand can take once it is encoded. */
  private get bytes(): number {
    return (this.end / ROW_WORDS) * LONGEST_ROW_BYTES + this.table.mostBytes + this.runBytes;
  }

  private finish(cluster: string): void {
    const { arrival, table, runs } = this;
    const rows = this.rows.subarray(0, this.end);
    const head = { cluster, arrival, runs };
    this.finished.push(encodeBlock(head, table, rows, sampleAuditIds(table.series, rows)));
    this.table = new SeriesTable();
    this.runs = [];
    this.end = this.arrival = this.runBytes = 0;
  }
}
