// An outline is a record with each event replaced by a stand-in, `{"auditID":NUMBER}`, and without the keys
// that no decoder reads. The usual decoders open it in JavaScript, so the scanner knows no envelope itself.
// An event that the scanner cannot take stays in the outline whole, and its neighbours keep the fast path.
import {
  append,
  appendByte,
  appendDigits,
  byteAt,
  CLOSE,
  CLOSE_LIST,
  COLON,
  COMMA,
  Literal,
  literal,
  OPEN,
  OPEN_LIST,
  QUOTE,
} from './bytes';
import { scanEvent } from './event';
import { Layout, skipColon, skipPlainKey, skipSpace, skipValue } from './json';
import { EMBEDDED, MAX_EVENT_BYTES, OUTLINE, OUTLINE_BYTES } from './memory';
import { Rows } from './row';
import { unescape, unescapedEnd } from './strings';
import { intern } from './texts';
import { Walked } from './walk';

/** See `KeyUse` in src/scanner/scanner.ts. */
const enum Use {
  none,
  envelope,
  cluster,
  decline,
  event,
}

const MAX_DEPTH = 24;
const STAND_IN = literal('{"auditID":');
const EMBEDDED_STAND_IN = literal('"{\\"auditID\\":');
const EMBEDDED_END = literal('}"');

@unmanaged
class KnownKey {
  text: Literal;
  use: Use;
  next: KnownKey | null;
}
/** Chains of keys, by their length. */
const KEY_CHAINS = 64;
const KNOWN_KEYS = memory.data(KEY_CHAINS * 4, 4);

let to = OUTLINE;
let firstRow: usize = 0;
/** Starts every stand-in's number, so that no input can pose as one. */
let nonce: u32 = 0;

export function setNonce(value: u32): void {
  nonce = value;
}

/** The key is at `at`, with its quotes. One that is added later wins. */
export function addKey(at: usize, length: usize, use: Use): void {
  const text: Literal = { length, bytes: heap.alloc(length) };
  memory.copy(text.bytes, at, length);
  const chain = KNOWN_KEYS + (length % KEY_CHAINS) * 4;
  const key: KnownKey = { text, use, next: load<KnownKey | null>(chain) };
  store<KnownKey>(chain, key);
}

function useOf(at: usize, length: usize): Use {
  let key = load<KnownKey | null>(KNOWN_KEYS + (length % KEY_CHAINS) * 4);
  while (key) {
    if (key.text.length == length && key.text.isAt(at)) return key.use;
    key = key.next;
  }
  return Use.none;
}

function copy(start: usize, end: usize): usize {
  if (!end || to + (end - start) > OUTLINE + OUTLINE_BYTES) return 0;
  to = append(to, start, end - start);
  return end;
}

function writeStandIn(opening: Literal): void {
  to = appendDigits(appendDigits(opening.appendTo(to), nonce, 9), <u32>(Rows.count - 1 - firstRow), 6);
}

function outlineString(at: usize): usize {
  const end = byteAt(at + 1) == OPEN ? unescape(at, EMBEDDED, MAX_EVENT_BYTES) : 0;
  if (end) {
    const embeddedEnd = unescapedEnd;
    const rows = Rows.count;
    const newlineEndsRecord = Layout.newlineEndsRecord;
    store<u8>(embeddedEnd, 0);
    Layout.newlineEndsRecord = false;
    const isEvent = skipSpace(scanEvent(EMBEDDED)) == embeddedEnd;
    Layout.newlineEndsRecord = newlineEndsRecord;
    if (isEvent && !Walked.hasExtras) {
      writeStandIn(EMBEDDED_STAND_IN);
      to = EMBEDDED_END.appendTo(to);
      return end;
    }
    Rows.count = rows;
  }
  return copy(at, skipValue(at));
}

/** Returned by `outlineMembers` for an envelope that turns out to be an event. */
const IS_EVENT: usize = 1;

/** Writes the members that matter, each after a comma. In an event, only those that may name its cluster do. */
function outlineMembers(at: usize, depth: i32, inEvent: bool): usize {
  at = skipSpace(at + 1);
  if (byteAt(at) == CLOSE) return at + 1;
  while (true) {
    const keyEnd = skipPlainKey(at);
    if (!keyEnd) return 0;
    const use = useOf(at, keyEnd - at);
    if (!inEvent && use == Use.event) return IS_EVENT;
    if (!inEvent && use == Use.decline) return 0;
    if (use == Use.cluster || (use == Use.envelope && !inEvent)) {
      to = appendByte(to, COMMA);
      if (!copy(at, keyEnd)) return 0;
      to = appendByte(to, COLON);
      at = outlineValue(skipColon(keyEnd), depth + 1);
    } else {
      at = skipValue(skipColon(keyEnd));
    }
    at = skipSpace(at);
    if (byteAt(at) != COMMA) return byteAt(at) == CLOSE ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

/** For the event at `at`, which has just been scanned. */
function outlineEvent(at: usize, end: usize, depth: i32): usize {
  writeStandIn(STAND_IN);
  if (Walked.hasExtras && !outlineMembers(at, depth, true)) return 0;
  to = appendByte(to, CLOSE);
  return end;
}

function outlineObject(at: usize, depth: i32): usize {
  const start = to;
  const rows = Rows.count;
  let end = outlineMembers(at, depth, false);
  if (end == IS_EVENT) {
    to = start;
    Rows.count = rows;
    end = scanEvent(at);
    if (end) return outlineEvent(at, end, depth);
    return depth > 0 ? copy(at, skipValue(at)) : 0;
  }
  // The opening brace takes the place of the first comma.
  to = appendByte(max(to, start + 1), CLOSE);
  store<u8>(start, OPEN);
  return end;
}

function outlineList(at: usize, depth: i32): usize {
  to = appendByte(to, OPEN_LIST);
  at = skipSpace(at + 1);
  if (byteAt(at) != CLOSE_LIST) {
    at = skipSpace(outlineValue(at, depth + 1));
    while (byteAt(at) == COMMA) {
      to = appendByte(to, COMMA);
      at = skipSpace(outlineValue(skipSpace(at + 1), depth + 1));
    }
  }
  to = appendByte(to, CLOSE_LIST);
  return byteAt(at) == CLOSE_LIST ? at + 1 : 0;
}

function outlineValue(at: usize, depth: i32): usize {
  if (depth > MAX_DEPTH || to > OUTLINE + OUTLINE_BYTES) return 0;
  const first = byteAt(at);
  if (first == OPEN) return outlineObject(at, depth);
  if (first == OPEN_LIST) return outlineList(at, depth);
  return first == QUOTE ? outlineString(at) : copy(at, skipValue(at));
}

/** `eventEnd` is where the record ends if it is an event that has just been scanned, and otherwise 0. */
export function outlineRecord(at: usize, eventEnd: usize): usize {
  to = OUTLINE;
  firstRow = Rows.count - usize(eventEnd != 0);
  return eventEnd ? outlineEvent(at, eventEnd, 0) : outlineValue(at, 0);
}

export function internOutline(): i32 {
  // A space in front tells it from a signature.
  store<u8>(OUTLINE - 1, 0x20);
  return intern(OUTLINE - 1, to);
}
