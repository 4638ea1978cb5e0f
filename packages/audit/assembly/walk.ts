// One pass over an event, which checks its syntax and notes where its fields are.
import { clearAnnotations, readAnnotations } from './annotations';
import { byteAt, CLOSE, COMMA, OPEN, OPEN_LIST } from './bytes';
import { wantsDigest } from './call';
import { digestBody } from './digest';
import {
  bit,
  EVENT,
  Field,
  Fields,
  findKey,
  has,
  Key,
  LAST_SIZED,
  lengthOf,
  setSpan,
  startOf,
} from './fields';
import { skipColon, skipPlainKey, skipSpace, skipValue } from './json';
import { memoFor, Topic } from './memos';
import { Tally } from './strings';

/** See `sizeOf` in src/events/body-facts.ts. */
const HEADER_BYTES = 66;

export class Walked {
  static bytes: i32 = 0;
  /** The request body came after the fields that call for its digest, so that has been taken. */
  static digested: bool = false;
  /** There were keys that the API server does not write. One may name the cluster. */
  static hasExtras: bool = false;
}

/** Declines a repeated key, of which only the last would count. */
// @inline
function note(field: Field, start: usize, end: usize, escapesBefore: i32): usize {
  if (!end || has(field)) return 0;
  setSpan(field, start, end);
  if (Tally.escapes != escapesBefore) Fields.escaped |= bit(field);
  return end;
}

function walkObject(at: usize, expected: Key): usize {
  at = skipSpace(at + 1);
  if (byteAt(at) == CLOSE) return at + 1;
  while (true) {
    const key = findKey(at, expected);
    if (key) {
      const value = skipColon(at + key.length);
      const escapes = Tally.escapes;
      const inner = key.inner;
      at = note(
        key.field,
        value,
        inner && byteAt(value) == OPEN ? walkObject(value, inner) : skipValue(value),
        escapes,
      );
      expected = key.next;
    } else {
      at = skipValue(skipColon(skipPlainKey(at)));
    }
    at = skipSpace(at);
    if (byteAt(at) != COMMA) return byteAt(at) == CLOSE ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

function walkUser(at: usize, keys: Key): usize {
  const memo = memoFor(Topic.user, at);
  if (memo.isAt(at)) {
    if (memo.firstLength)
      setSpan(Field.username, at + memo.firstStart, at + memo.firstStart + memo.firstLength);
    if (memo.secondLength)
      setSpan(Field.podNames, at + memo.secondStart, at + memo.secondStart + memo.secondLength);
    Tally.excess += memo.excess;
    return at + memo.length;
  }
  const excess = Tally.excess;
  const oddNumbers = Tally.oddNumbers;
  const end = walkObject(at, keys);
  const isOrdinary =
    !has(Field.user) && !(Fields.escaped & bit(Field.username)) && Tally.oddNumbers == oddNumbers;
  if (end && isOrdinary && memo.keep(at, end)) {
    memo.firstStart = startOf(Field.username) - at;
    memo.firstLength = has(Field.username) ? lengthOf(Field.username) : 0;
    memo.secondStart = startOf(Field.podNames) - at;
    memo.secondLength = has(Field.podNames) ? lengthOf(Field.podNames) : 0;
    memo.excess = Tally.excess - excess;
  }
  return end;
}

// @inline
function walkEventValue(at: usize, key: Key): usize {
  const first = byteAt(at);
  if (key.field == Field.annotations && first == OPEN) return readAnnotations(at);
  if (key.field == Field.requestObject && (first == OPEN || first == OPEN_LIST) && wantsDigest()) {
    Walked.digested = true;
    return digestBody(at);
  }
  const inner = key.inner;
  if (!inner || first != OPEN) return skipValue(at);
  return key.field == Field.user ? walkUser(at, inner) : walkObject(at, inner);
}

/** `at` is the opening brace. */
export function walkEvent(at: usize): usize {
  Fields.found = Fields.escaped = 0;
  Walked.digested = Walked.hasExtras = false;
  clearAnnotations();
  let bytes = HEADER_BYTES;
  let expected = EVENT;
  do {
    at = skipSpace(at + 1);
    const key = findKey(at, expected);
    if (key) {
      const value = skipColon(at + key.length);
      const escapes = Tally.escapes;
      const excess = Tally.excess;
      const oddNumbers = Tally.oddNumbers;
      at = note(key.field, value, walkEventValue(value, key), escapes);
      if (Tally.oddNumbers != oddNumbers) return 0;
      if (key.field <= LAST_SIZED) bytes += <i32>(key.length + 2 + at - value) - (Tally.excess - excess);
      expected = key.next;
    } else {
      Walked.hasExtras = true;
      at = skipValue(skipColon(skipPlainKey(at)));
    }
    at = skipSpace(at);
  } while (byteAt(at) == COMMA);
  Walked.bytes = bytes;
  return byteAt(at) == CLOSE ? at + 1 : 0;
}
