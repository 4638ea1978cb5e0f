import { type Block, Column, ROW_WORDS, seriesFromId, STAGE_MASK, TEXT_AUDIT_ID } from '@loopwatch/core';
import { Cursor } from '../client/cursor';
import { Format } from './format';
import type { SourcePosition } from './records';

const Has = { version: 8, resultVersion: 16, digest: 32, auditId: 64, minute: 128 };
const AUDIT_ID_WORDS = 4;
const LONGEST_ROW_BYTES = 1 + 4 * 8 + 11 * 4;

/** Consecutive rows from one source partition, with the position of the first. */
export interface Run extends SourcePosition {
  readonly events: number;
}

/** A block whose `record` column holds each row's offset, counted from that of its run. */
export interface SourcedBlock extends Block {
  readonly arrival: number;
  readonly onTimeArrival: number;
  readonly runs: readonly Run[];
}

interface StoredBlock extends Pick<SourcedBlock, 'cluster' | 'arrival' | 'onTimeArrival' | 'runs'> {
  readonly series: readonly string[];
  readonly rows: Buffer;
}

export const blockFormat = new Format<StoredBlock>('block');

class RowWriter {
  at = 0;
  readonly bytes: Buffer;
  private readonly view: DataView;

  constructor(rows: number) {
    this.bytes = Buffer.allocUnsafe(rows * LONGEST_ROW_BYTES);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
  }

  varint(value: number): void {
    for (value >>>= 0; value > 127; value >>>= 7) this.bytes[this.at++] = (value & 127) | 128;
    this.bytes[this.at++] = value;
  }

  word(value: number): void {
    this.view.setInt32(this.at, value, true);
    this.at += 4;
  }
}

class RowReader extends Cursor {
  private readonly view = new DataView(this.buffer.buffer, this.buffer.byteOffset, this.buffer.length);

  word(): number {
    return this.view.getInt32(this.skip(4).at - 4, true);
  }
}

/** `keepsAuditId` has a 1 for each row whose whole audit id is kept as a sample. */
export function encodeBlock(block: SourcedBlock, keepsAuditId: Uint8Array): Buffer {
  const { rows } = block;
  const writer = new RowWriter(rows.length / ROW_WORDS);
  let row = 0;
  let previousMinute = 0;
  for (const run of block.runs) {
    let previousRecord = 0;
    for (const end = row + run.events * ROW_WORDS; row < end; row += ROW_WORDS) {
      const minute = rows[row + Column.minute]!;
      const record = rows[row + Column.record]!;
      const flags =
        (rows[row + Column.stage]! & (STAGE_MASK | TEXT_AUDIT_ID)) |
        (rows[row + Column.version] ? Has.version : 0) |
        (rows[row + Column.resultVersion] ? Has.resultVersion : 0) |
        (rows[row + Column.digest] ? Has.digest : 0) |
        (keepsAuditId[row / ROW_WORDS] ? Has.auditId : 0) |
        (minute === previousMinute ? 0 : Has.minute);
      writer.bytes[writer.at++] = flags;
      writer.varint(record - previousRecord);
      writer.varint(rows[row + Column.series]!);
      writer.varint(rows[row + Column.duration]!);
      writer.varint(rows[row + Column.bytes]!);
      writer.word(rows[row + Column.micros]!);
      writer.word(rows[row + Column.idHigh]!);
      writer.word(rows[row + Column.idLow]!);
      if (flags & Has.minute) writer.word(minute);
      if (flags & Has.version) writer.word(rows[row + Column.version]!);
      if (flags & Has.resultVersion) writer.word(rows[row + Column.resultVersion]!);
      if (flags & Has.digest) writer.word(rows[row + Column.digest]!);
      if (flags & Has.auditId) {
        for (let word = 0; word < AUDIT_ID_WORDS; word++) writer.word(rows[row + Column.auditId + word]!);
      }
      previousMinute = minute;
      previousRecord = record;
    }
  }
  const series = block.series.map(({ id }) => id);
  return blockFormat.encode({ ...block, series, rows: writer.bytes.subarray(0, writer.at) });
}

export function decodeBlock(bytes: Uint8Array): SourcedBlock {
  const { runs, series, rows: packed, ...head } = blockFormat.decode(bytes);
  const reader = new RowReader(packed);
  const rows = new Int32Array(runs.reduce((total, { events }) => total + events, 0) * ROW_WORDS);
  let row = 0;
  let minute = 0;
  for (const run of runs) {
    let record = 0;
    for (const end = row + run.events * ROW_WORDS; row < end; row += ROW_WORDS) {
      const flags = packed[reader.at++]!;
      rows[row + Column.record] = record += reader.unsignedVarint();
      rows[row + Column.series] = reader.unsignedVarint();
      rows[row + Column.duration] = reader.unsignedVarint();
      rows[row + Column.bytes] = reader.unsignedVarint();
      rows[row + Column.micros] = reader.word();
      rows[row + Column.idHigh] = reader.word();
      rows[row + Column.idLow] = reader.word();
      if (flags & Has.minute) minute = reader.word();
      rows[row + Column.minute] = minute;
      if (flags & Has.version) rows[row + Column.version] = reader.word();
      if (flags & Has.resultVersion) rows[row + Column.resultVersion] = reader.word();
      if (flags & Has.digest) rows[row + Column.digest] = reader.word();
      if (flags & Has.auditId) {
        for (let word = 0; word < AUDIT_ID_WORDS; word++) rows[row + Column.auditId + word] = reader.word();
      }
      // An id that was left out reads as empty text.
      const isText = flags & Has.auditId ? flags & TEXT_AUDIT_ID : TEXT_AUDIT_ID;
      rows[row + Column.stage] = (flags & STAGE_MASK) | isText;
    }
  }
  return { ...head, runs, series: series.map(seriesFromId), rows };
}
