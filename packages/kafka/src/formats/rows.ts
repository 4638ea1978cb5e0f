// The rows of a block as bytes. `schemas/block.avsc` describes the layout.
import {
  Column,
  QUEUED_SHIFT,
  ROW_WORDS,
  scratchWords,
  STAGE_MASK,
  sum,
  TEXT_AUDIT_ID,
} from '@loopwatch/core';
import type { SourcePosition } from './records';
import { WordReader, WordWriter } from './words';

const Has = { version: 8, resultVersion: 16, digest: 32, auditId: 64, minute: 128 };
const AUDIT_ID_WORDS = 4;
export const LONGEST_ROW_BYTES = 1 + 7 * 5 + 11 * 4;

/** Consecutive rows from one source partition, with the position of the first. */
export interface Run extends SourcePosition {
  readonly events: number;
}

/** `keepsAuditId` has a 1 for each row whose whole audit id is kept as a sample. */
export function packRows(rows: Int32Array, runs: readonly Run[], keepsAuditId: ArrayLike<number>): Buffer {
  const writer = new WordWriter((rows.length / ROW_WORDS) * LONGEST_ROW_BYTES);
  let row = 0;
  let previousMinute = 0;
  const queuedRows: number[] = [];
  for (const run of runs) {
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
      writer.byte(flags);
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
      if (rows[row + Column.stage]! >>> QUEUED_SHIFT) queuedRows.push(row);
      previousMinute = minute;
      previousRecord = record;
    }
  }
  if (queuedRows.length > 0) writer.varint(queuedRows.length);
  for (const queued of queuedRows) {
    writer.varint(queued / ROW_WORDS);
    writer.varint(rows[queued + Column.stage]! >>> QUEUED_SHIFT);
  }
  return writer.written;
}

export function unpackRows(packed: Buffer, runs: readonly Run[]): Int32Array {
  const reader = new WordReader(packed);
  const rows = scratchWords(sum(runs, ({ events }) => events) * ROW_WORDS);
  let row = 0;
  let minute = 0;
  for (const run of runs) {
    let record = 0;
    for (const end = row + run.events * ROW_WORDS; row < end; row += ROW_WORDS) {
      const flags = reader.byte();
      rows[row + Column.record] = record += reader.varint();
      rows[row + Column.series] = reader.varint();
      rows[row + Column.duration] = reader.varint();
      rows[row + Column.bytes] = reader.varint();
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
  for (let waits = reader.isDone ? 0 : reader.varint(); waits > 0; waits--)
    rows[reader.varint() * ROW_WORDS + Column.stage]! |= reader.varint() << QUEUED_SHIFT;
  return rows;
}
