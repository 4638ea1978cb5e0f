import {
  appendByte,
  BACKSLASH,
  byteAt,
  isDigit,
  lanesBetween,
  lanesEqual,
  LETTER_A,
  LETTER_U,
  LOWER_CASE,
  NEWLINE,
  QUOTE,
  RETURN,
  SLASH,
  SPACE,
  TAB,
  ZERO,
} from './bytes';

/** Running totals. A caller compares one before and after a value to learn about that value. */
export class Tally {
  /** Bytes beyond what `JSON.stringify` would write: white space and needless escapes. */
  static excess: i32 = 0;
  static escapes: i32 = 0;
  /** Numbers that `JSON.stringify` may spell differently. */
  static oddNumbers: i32 = 0;
}

const BACKSPACE: u32 = 0x08;
const FORM_FEED: u32 = 0x0c;
/** The character that `readEscape` read last. */
let escaped: u32 = 0;

/** Over 0xffff if the four bytes are not hexadecimal. */
function readHex(at: usize): u32 {
  let value: u32 = 0;
  for (let index: usize = 0; index < 4; index++) {
    const byte = byteAt(at + index);
    const letter = (byte | LOWER_CASE) - LETTER_A;
    if (!isDigit(byte) && letter >= 6) return u32.MAX_VALUE;
    value = (value << 4) | (isDigit(byte) ? byte - ZERO : letter + 10);
  }
  return value;
}

/** Declines half a surrogate pair, which has no UTF-8. */
function readUnicodeEscape(at: usize): usize {
  escaped = readHex(at + 2);
  if (escaped > 0xffff) return 0;
  if (escaped - 0xd800 >= 0x800) return at + 6;
  if (escaped >= 0xdc00 || byteAt(at + 6) != BACKSLASH || byteAt(at + 7) != LETTER_U) return 0;
  const low = readHex(at + 8) - 0xdc00;
  if (low >= 0x400) return 0;
  escaped = 0x10000 + ((escaped - 0xd800) << 10) + low;
  return at + 12;
}

function readEscape(at: usize): usize {
  const letter = byteAt(at + 1);
  if (letter == LETTER_U) return readUnicodeEscape(at);
  if (letter == QUOTE || letter == BACKSLASH || letter == SLASH) escaped = letter;
  else if (letter == /* n */ 0x6e) escaped = NEWLINE;
  else if (letter == /* t */ 0x74) escaped = TAB;
  else if (letter == /* r */ 0x72) escaped = RETURN;
  else if (letter == /* b */ 0x62) escaped = BACKSPACE;
  else if (letter == /* f */ 0x66) escaped = FORM_FEED;
  else return 0;
  return at + 2;
}

function utf8Length(character: u32): i32 {
  return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

function stringifiedLength(character: u32): i32 {
  if (character == QUOTE || character == BACKSLASH) return 2;
  if (character >= SPACE) return utf8Length(character);
  return character >= BACKSPACE && character <= RETURN && character != 0x0b ? 2 : 6;
}

function appendUtf8(to: usize, character: u32): usize {
  const length = utf8Length(character);
  if (length == 1) return appendByte(to, character);
  for (let index = length - 1; index > 0; index--) {
    store<u8>(to + index, 0x80 | (character & 0x3f));
    character >>= 6;
  }
  store<u8>(to, (0xf00 >> length) | character);
  return to + length;
}

function skipUtf8(at: usize): usize {
  const lead = byteAt(at);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  let character = lead & (0x7f >> length);
  for (let index = 1; index < length; index++) {
    const byte = byteAt(at + index);
    if ((byte & 0xc0) != 0x80) return 0;
    character = (character << 6) | (byte & 0x3f);
  }
  const isValid = utf8Length(character) == length && character - 0xd800 >= 0x800 && character <= 0x10ffff;
  return isValid ? at + length : 0;
}

/** The next quote, backslash, control character or byte outside ASCII. Every record ends in a control character. */
// @inline
function nextSpecial(at: usize): usize {
  let hits: i32;
  do {
    const chunk = v128.load(at);
    // Flipping one bit puts the quote just above the control characters, so one comparison finds both.
    const low = i8x16.lt_s(v128.xor(chunk, i8x16.splat(2)), i8x16.splat(0x21));
    hits = i8x16.bitmask(v128.or(low, lanesEqual(chunk, BACKSLASH)));
    at += 16;
  } while (!hits);
  return at - 16 + ctz(hits);
}

function skipRestOfString(at: usize): usize {
  while (byteAt(at) != QUOTE) {
    let next: usize;
    if (byteAt(at) != BACKSLASH) {
      next = skipUtf8(at);
    } else if (byteAt(at + 1) == QUOTE) {
      Tally.escapes++;
      next = at + 2;
    } else {
      Tally.escapes++;
      next = readEscape(at);
      if (next) Tally.excess += <i32>(next - at) - stringifiedLength(escaped);
    }
    if (!next) return 0;
    at = nextSpecial(next);
  }
  return at + 1;
}

/** `at` is the opening quote. */
// @inline
export function skipString(at: usize): usize {
  at = nextSpecial(at + 1);
  return byteAt(at) == QUOTE ? at + 1 : skipRestOfString(at);
}

/** For each set of bytes to drop from eight, the indexes of those that stay. */
const KEPT_LANES = memory.data(256 * 8, 8);
for (let dropped = 0; dropped < 256; dropped++) {
  let to = KEPT_LANES + dropped * 8;
  for (let lane = 0; lane < 8; lane++) if (!(dropped & (1 << lane))) to = appendByte(to, lane);
}

// @inline
function appendKept(to: usize, from: usize, dropped: i32): usize {
  const kept = i8x16.swizzle(v128.load64_zero(from), v128.load64_zero(KEPT_LANES + dropped * 8));
  v128.store64_lane(to, kept, 0);
  return to + 8 - popcnt(dropped);
}

/** Where the text that `unescape` wrote last ends. */
export let unescapedEnd: usize = 0;

const ODD_LANES = 0xaaaa;

/**
 * Writes the string whose opening quote is at `at` to `to`. Whoever reads the result checks its UTF-8.
 * Embedded JSON has an escaped quote every few bytes, so those and escaped backslashes go 16 bytes at a time.
 */
export function unescape(at: usize, to: usize, room: usize): usize {
  const limit = to + room;
  // Whether the last byte of the previous 16 began an escape.
  let carry = 0;
  for (at++; to < limit;) {
    const chunk = v128.load(at);
    const backslashes = i8x16.bitmask(lanesEqual(chunk, BACKSLASH));
    const quotes = i8x16.bitmask(lanesEqual(chunk, QUOTE));
    const controls = i8x16.bitmask(lanesBetween(chunk, 0, SPACE));
    // In a run of backslashes every other one begins an escape. The borrow of a subtraction finds them.
    const candidates = backslashes & ~carry;
    const edges = (((candidates << 1) | ODD_LANES) - candidates) ^ ODD_LANES;
    const beginnings = edges & backslashes;
    const escapedLanes = (beginnings << 1) | carry;
    const stops = (((escapedLanes & ~backslashes) ^ quotes) | controls) & 0xffff;
    const written = appendKept(appendKept(to, at, beginnings & 0xff), at + 8, beginnings >> 8);
    carry = beginnings >> 15;
    if (!stops) {
      to = written;
      at += 16;
      continue;
    }
    const stop = ctz(stops);
    to += popcnt(~beginnings & ((1 << stop) - 1));
    at += stop;
    if (!(escapedLanes & (1 << stop))) {
      unescapedEnd = to;
      return byteAt(at) == QUOTE ? at + 1 : 0;
    }
    at = readEscape(at - 1);
    if (!at) return 0;
    to = appendUtf8(to, escaped);
    carry = 0;
  }
  return 0;
}
