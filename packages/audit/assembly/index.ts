// The scanner: many records in, a row per event out. It declines whatever it cannot read exactly as the
// reference reader would. src/scanner/scanner.ts is its only caller.
import {
  byteAt,
  COLON,
  DASH,
  DOT,
  find,
  isDigit,
  LETTER_A,
  literal,
  LOWER_CASE,
  NEWLINE,
  OPEN,
  OPEN_LIST,
  SPACE,
  UNDERSCORE,
} from './bytes';
import { scanEvent } from './event';
import { Layout, skipSpace } from './json';
import { INPUT, MEMORY_END, NOTE_BYTES, NOTES, RECORD_ENDS, ROW_BYTES } from './memory';
import { internOutline, outlineRecord } from './outline';
import { Rows } from './row';
import { Stripping } from './stripped';
import { Walked } from './walk';

export { excerptBytes } from './excerpts';
export {
  EXCERPT_ENDS,
  EXCERPTS,
  INPUT,
  INPUT_BYTES,
  NOTES,
  RECORD_ENDS,
  ROWS,
  STRIPPED,
  STRIPPED_ENDS,
  TEXT_BOUNDS,
  TEXTS,
} from './memory';
export { addKey, setNonce } from './outline';
export { forgetTexts, forgetTextsIfFull, setHashMask, textCount } from './texts';

const PAGE_BYTES = 65536;
const BYTE_ORDER_MARK: u32 = 0xbfbbef;
const LIKELY_EVENT = literal('{"kind":"Event",');
const DECLINED = -1;
const PLAIN = -2;

memory.grow(<i32>(MEMORY_END / PAGE_BYTES) + 1 - memory.size());

/** What JavaScript needs to know of a record that is not simply one event. */
@unmanaged
class Note {
  record: i32;
  /** The number of rows up to the end of this record. */
  rowsEnd: usize;
  /** The number of its outline, or `DECLINED`. */
  outline: i32;
  start: usize;
  end: usize;
}

export let noteCount: usize = 0;
/** Set by `scanRecord`. */
let outline = PLAIN;

let declinesEnvelopes = false;

export function setDecliningEnvelopes(isOn: bool): void {
  declinesEnvelopes = isOn;
}

export function rowWords(): usize {
  return (Rows.count * ROW_BYTES) / 4;
}

export function setStripping(isOn: bool): void {
  Stripping.isOn = isOn;
}

// @inline
function isAlphanumeric(byte: u32): bool {
  return isDigit(byte) || (byte | LOWER_CASE) - LETTER_A < 26;
}

/** What `oc adm node-logs` puts before each line. */
function skipLinePrefix(at: usize): usize {
  if (!isAlphanumeric(byteAt(at))) return 0;
  let byte: u32;
  do byte = byteAt(++at);
  while (isAlphanumeric(byte) || byte == DOT || byte == DASH || byte == UNDERSCORE || byte == COLON);
  return byte == SPACE && byteAt(at + 1) == OPEN ? at + 1 : 0;
}

/** Returns where it stopped, which the caller compares with the record's end. */
function scanRecord(at: usize): usize {
  outline = PLAIN;
  if ((load<u32>(at) & 0xffffff) == BYTE_ORDER_MARK) at += 3;
  at = skipSpace(at);
  if (byteAt(at) < SPACE) return at;
  if (byteAt(at) != OPEN && byteAt(at) != OPEN_LIST) at = skipLinePrefix(at);
  let end: usize = 0;
  if (LIKELY_EVENT.isAt(at) || (declinesEnvelopes && byteAt(at) == OPEN)) {
    end = scanEvent(at);
    if (!end || !Walked.hasExtras) return skipSpace(end);
  }
  if (!end && declinesEnvelopes) return 0;
  end = outlineRecord(at, end);
  if (end) outline = internOutline();
  return outline == DECLINED ? 0 : skipSpace(end);
}

function finishRecord(start: usize, end: usize, stop: usize, firstRow: usize): void {
  if (stop != end) Rows.count = firstRow;
  if (stop != end || outline != PLAIN) {
    const note = changetype<Note>(NOTES + noteCount++ * NOTE_BYTES);
    note.record = Rows.record;
    note.rowsEnd = Rows.count;
    note.outline = stop == end ? outline : DECLINED;
    note.start = start;
    note.end = end;
  }
  Rows.record++;
}

function begin(newlineEndsRecord: bool): void {
  Layout.newlineEndsRecord = newlineEndsRecord;
  Rows.count = noteCount = 0;
  Rows.record = 0;
}

/** Scans lines, the last of which ends in a newline just before `end`, and returns how many there were. */
export function scanLines(at: usize, end: usize): i32 {
  begin(true);
  while (at < end) {
    const firstRow = Rows.count;
    const stop: usize = byteAt(at) == NEWLINE ? 0 : scanRecord(at);
    const lineEnd = byteAt(stop) == NEWLINE ? stop : find(NEWLINE, at, end);
    if (lineEnd == at) Rows.record++;
    else finishRecord(at, lineEnd, stop, firstRow);
    at = lineEnd + 1;
  }
  return Rows.record;
}

/** Scans records that lie in `INPUT` with a zero byte after each. */
export function scanRecords(count: usize): void {
  begin(false);
  for (let at = INPUT, index: usize = 0; index < count; index++) {
    const end: usize = load<u32>(RECORD_ENDS + index * 4);
    const firstRow = Rows.count;
    finishRecord(at, end, scanRecord(at), firstRow);
    at = end + 1;
  }
}
