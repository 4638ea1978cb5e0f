import {
  byteAt,
  CLOSE,
  CLOSE_LIST,
  COLON,
  COMMA,
  DASH,
  DOT,
  isDigit,
  LETTER_E,
  LOWER_CASE,
  NEWLINE,
  OPEN,
  OPEN_LIST,
  PLUS,
  QUOTE,
  RETURN,
  SPACE,
  TAB,
  ZERO,
} from './bytes';
import { skipString, Tally } from './strings';

const TRUE: u32 = 0x65757274;
const NULL: u32 = 0x6c6c756e;
/** What follows the f of false. */
const ALSE: u32 = 0x65736c61;
const LETTER_F: u32 = 0x66;
/** The most digits that survive a trip through a double. */
const EXACT_DIGITS: usize = 15;

export class Layout {
  /** Otherwise a newline is white space. */
  static newlineEndsRecord: bool = false;
}

function skipSomeSpace(at: usize): usize {
  while (true) {
    const byte = byteAt(at);
    const isSpace =
      byte == SPACE || byte == TAB || byte == RETURN || (byte == NEWLINE && !Layout.newlineEndsRecord);
    if (!isSpace) return at;
    Tally.excess++;
    at++;
  }
}

// @inline
export function skipSpace(at: usize): usize {
  return byteAt(at) > SPACE ? at : skipSomeSpace(at);
}

/** From the end of a key to the start of its value. */
// @inline
export function skipColon(at: usize): usize {
  if (byteAt(at) != COLON) {
    at = skipSomeSpace(at);
    if (byteAt(at) != COLON) return 0;
  }
  return skipSpace(at + 1);
}

/** Declines if there is no digit. */
// @inline
function skipDigits(at: usize): usize {
  if (!isDigit(byteAt(at))) return 0;
  do at++;
  while (isDigit(byteAt(at)));
  return at;
}

function skipNumber(start: usize): usize {
  const first = start + usize(byteAt(start) == DASH);
  const isBelowOne = byteAt(first) == ZERO;
  let at = isBelowOne ? first + 1 : skipDigits(first);
  let isOdd = isBelowOne && first != start;
  if (byteAt(at) == DOT) {
    const fraction = at + 1;
    at = skipDigits(fraction);
    if (!at) return 0;
    const isTiny = isBelowOne && load<u32>(fraction) == 0x30303030;
    isOdd = isTiny || byteAt(at - 1) == ZERO;
  }
  if ((byteAt(at) | LOWER_CASE) == LETTER_E) {
    const sign = byteAt(at + 1);
    at = skipDigits(at + 1 + usize(sign == PLUS || sign == DASH));
    isOdd = true;
  }
  if (isOdd || at - first > EXACT_DIGITS) Tally.oddNumbers++;
  return at;
}

/** A number, true, false or null. */
export function skipScalar(at: usize): usize {
  const word = load<u32>(at);
  if (word == TRUE || word == NULL) return at + 4;
  if (byteAt(at) == LETTER_F) return load<u32>(at, 1) == ALSE ? at + 5 : 0;
  return skipNumber(at);
}

/** Checks all of the syntax, so that the scanner accepts nothing that `JSON.parse` refuses. */
function skipContainer(at: usize): usize {
  // A bit per open container, set for an object, above which a marker bit rises. Past 63 levels it declines.
  let open: u64 = 1;
  while (true) {
    const first = byteAt(at);
    if (first == QUOTE) {
      at = skipString(at);
    } else if (first == OPEN || first == OPEN_LIST) {
      at = skipSpace(at + 1);
      // Each closing bracket is two after its opening one in ASCII.
      if (byteAt(at) != first + 2) {
        if (<i64>open < 0) return 0;
        open = (open << 1) | u64(first == OPEN);
        if (first == OPEN) at = byteAt(at) == QUOTE ? skipColon(skipString(at)) : 0;
        continue;
      }
      at++;
    } else {
      at = skipScalar(at);
    }
    while (true) {
      if (open == 1) return at;
      at = skipSpace(at);
      if (byteAt(at) == COMMA) break;
      if (byteAt(at) != (open & 1 ? CLOSE : CLOSE_LIST)) return 0;
      open >>= 1;
      at++;
    }
    at = skipSpace(at + 1);
    if (open & 1) at = byteAt(at) == QUOTE ? skipColon(skipString(at)) : 0;
  }
}

// @inline
export function skipValue(at: usize): usize {
  return byteAt(at) == QUOTE ? skipString(at) : skipContainer(at);
}

/** Declines a key with an escape, which could spell any name. */
// @inline
export function skipPlainKey(at: usize): usize {
  if (byteAt(at) != QUOTE) return 0;
  const escapes = Tally.escapes;
  at = skipString(at);
  return Tally.escapes == escapes ? at : 0;
}
