// The same digest as src/events/digest.ts, taken while the body's syntax is checked.
import {
  appendByte,
  byteAt,
  CLOSE,
  CLOSE_LIST,
  COLON,
  COMMA,
  DASH,
  DOT,
  isDigit,
  lanesBetween,
  lanesEqual,
  LETTER_T,
  literal,
  OPEN,
  OPEN_LIST,
  QUOTE,
  ZERO,
} from './bytes';
import { hashText, mix } from './hash';
import { skipColon, skipPlainKey, skipScalar, skipSpace, skipValue } from './json';
import { MAX_EVENT_BYTES, TEXT } from './memory';
import { skipString, Tally, unescape, unescapedEnd } from './strings';

const enum Kind {
  text = 1,
  literal,
  list,
  object,
}
const MAX_DEPTH = 64;
const MIN_RUN: usize = 8;
const MANAGED_FIELDS = literal('"managedFields"');
const RESOURCE_VERSION = literal('"resourceVersion"');
const GENERATION = literal('"generation"');
const OBSERVED_GENERATION = literal('"observedGeneration"');

/** The hashes of the keys of every open object. */
const KEYS_BYTES = 16 * 1024;
const KEYS = memory.data(KEYS_BYTES, 4);

let total: u32 = 0;

function countDigits(at: usize, end: usize): usize {
  const start = at;
  while (at < end && isDigit(byteAt(at))) at++;
  return at - start;
}

/** Two digits, the separator, two digits, the separator and two digits. */
// @inline
function isTriple(at: usize, separator: u32): bool {
  if (byteAt(at + 2) != separator || byteAt(at + 5) != separator) return false;
  return countDigits(at, at + 2) + countDigits(at + 3, at + 5) + countDigits(at + 6, at + 8) == 6;
}

function isTime(run: usize, end: usize): bool {
  const digits = countDigits(run, end);
  if (digits == 4 && run + 10 <= end && isTriple(run + 2, DASH)) return true;
  if (digits >= 10 && digits <= 19 && digits % 3 == 1 && byteAt(run) - ZERO - 1 < 2) return true;
  for (let at = run; at + MIN_RUN <= end; at++) if (isTriple(at, COLON)) return true;
  return false;
}

// @inline
function digitLanes(at: usize): v128 {
  return lanesBetween(v128.load(at), ZERO, 10);
}

/** A quick test that no time fails and few other strings pass. */
// @inline
function mayHoldTime(at: usize, end: usize): bool {
  for (; at + MIN_RUN <= end; at += 16) {
    const clock = v128.and(lanesEqual(v128.load(at, 2), COLON), lanesEqual(v128.load(at, 5), COLON));
    const date = v128.and(lanesEqual(v128.load(at, 4), DASH), lanesEqual(v128.load(at, 7), DASH));
    const unix = v128.and(v128.and(digitLanes(at + 3), digitLanes(at + 6)), digitLanes(at + 9));
    const starts = i8x16.bitmask(v128.and(digitLanes(at), v128.or(v128.or(clock, date), unix)));
    if (starts && at + ctz(starts) + MIN_RUN <= end) return true;
  }
  return false;
}

// @inline
function continuesRun(byte: u32): bool {
  return byte - ZERO <= COLON - ZERO || byte == DOT || byte == DASH || byte == LETTER_T;
}

/** The text may already be in `TEXT`: masking only shortens it. */
function hashWithoutTimes(at: usize, end: usize): u32 {
  let to = TEXT;
  while (at < end) {
    let next = at + 1;
    if (isDigit(byteAt(at))) while (next < end && continuesRun(byteAt(next))) next++;
    if (next - at >= MIN_RUN && isTime(at, next)) to = appendByte(to, ZERO);
    else while (at < next) to = appendByte(to, byteAt(at++));
    at = next;
  }
  return hashText(TEXT, to - TEXT);
}

// @inline
function addLeaf(path: u32, kind: Kind, at: usize, end: usize): void {
  total += mix(mix(path, kind), mayHoldTime(at, end) ? hashWithoutTimes(at, end) : hashText(at, end - at));
}

// @inline
function isBookkeeping(key: usize, length: usize): bool {
  if (length == RESOURCE_VERSION.length) return RESOURCE_VERSION.isAt(key);
  if (length == MANAGED_FIELDS.length) return MANAGED_FIELDS.isAt(key);
  if (length == GENERATION.length) return GENERATION.isAt(key);
  return length == OBSERVED_GENERATION.length && OBSERVED_GENERATION.isAt(key);
}

function addObject(at: usize, path: u32, depth: i32, keys: usize): usize {
  let keysEnd = keys;
  let keyBits: u64 = 0;
  while (true) {
    const keyEnd = skipPlainKey(at);
    if (!keyEnd) return 0;
    if (isBookkeeping(at, keyEnd - at)) {
      at = skipValue(skipColon(keyEnd));
    } else {
      const key = hashText(at + 1, keyEnd - at - 2);
      // Of a repeated key only the last counts, and the first has been added by now.
      const bit = (<u64>1) << key;
      if (keyBits & bit)
        for (let seen = keys; seen < keysEnd; seen += 4) if (load<u32>(seen) == key) return 0;
      if (keysEnd == KEYS + KEYS_BYTES) return 0;
      keyBits |= bit;
      store<u32>(keysEnd, key);
      keysEnd += 4;
      at = addValue(skipColon(keyEnd), mix(path, key), depth, keysEnd);
    }
    at = skipSpace(at);
    if (byteAt(at) != COMMA) return byteAt(at) == CLOSE ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

function addList(at: usize, path: u32, depth: i32, keys: usize): usize {
  let index: u32 = 0;
  while (true) {
    at = skipSpace(addValue(at, mix(path, index++), depth, keys));
    if (byteAt(at) != COMMA) return byteAt(at) == CLOSE_LIST ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

function addValue(at: usize, path: u32, depth: i32, keys: usize): usize {
  const first = byteAt(at);
  if (first == OPEN || first == OPEN_LIST) {
    if (depth == MAX_DEPTH) return 0;
    const container = mix(path, first == OPEN ? Kind.object : Kind.list);
    total += container;
    at = skipSpace(at + 1);
    if (byteAt(at) == first + 2) return at + 1;
    return first == OPEN
      ? addObject(at, container, depth + 1, keys)
      : addList(at, container, depth + 1, keys);
  }
  const escapes = Tally.escapes;
  const end = first == QUOTE ? skipString(at) : skipScalar(at);
  if (!end || end - at > MAX_EVENT_BYTES) return 0;
  if (first != QUOTE) addLeaf(path, Kind.literal, at, end);
  else if (Tally.escapes == escapes) addLeaf(path, Kind.text, at + 1, end - 1);
  else if (unescape(at, TEXT, MAX_EVENT_BYTES)) addLeaf(path, Kind.text, TEXT, unescapedEnd);
  else return 0;
  return end;
}

/** Reads the body at `at`, after which `lastDigest` is its digest. */
export function digestBody(at: usize): usize {
  total = 0;
  return addValue(at, 0, 0, KEYS);
}

export function lastDigest(): u32 {
  return total || 1;
}
