export const TAB: u32 = 0x09;
export const NEWLINE: u32 = 0x0a;
export const RETURN: u32 = 0x0d;
export const SPACE: u32 = 0x20;
export const QUOTE: u32 = 0x22;
export const AMPERSAND: u32 = 0x26;
export const PLUS: u32 = 0x2b;
export const COMMA: u32 = 0x2c;
export const DASH: u32 = 0x2d;
export const DOT: u32 = 0x2e;
export const SLASH: u32 = 0x2f;
export const ZERO: u32 = 0x30;
export const COLON: u32 = 0x3a;
export const QUESTION_MARK: u32 = 0x3f;
export const LETTER_T: u32 = 0x54;
export const LETTER_Z: u32 = 0x5a;
export const OPEN_LIST: u32 = 0x5b;
export const BACKSLASH: u32 = 0x5c;
export const CLOSE_LIST: u32 = 0x5d;
export const UNDERSCORE: u32 = 0x5f;
export const LETTER_A: u32 = 0x61;
export const LETTER_E: u32 = 0x65;
export const LETTER_U: u32 = 0x75;
export const OPEN: u32 = 0x7b;
export const CLOSE: u32 = 0x7d;
export const LOWER_CASE: u32 = 0x20;

// @inline
export function byteAt(at: usize): u32 {
  return load<u8>(at);
}

// @inline
export function isDigit(byte: u32): bool {
  return byte - ZERO < 10;
}

// @inline
export function lanesEqual(chunk: v128, byte: u32): v128 {
  return i8x16.eq(chunk, i8x16.splat(<i8>byte));
}

// @inline
export function lanesBetween(chunk: v128, first: u32, count: u32): v128 {
  // Shifts the range to the bottom of the signed bytes, since only a signed comparison is one instruction.
  return i8x16.lt_s(i8x16.add(chunk, i8x16.splat(<i8>(128 - first))), i8x16.splat(<i8>(count - 128)));
}

/** The first `byte` at or after `at`, or `end`. */
// @inline
export function find(byte: u32, at: usize, end: usize): usize {
  for (; at < end; at += 16) {
    const hits = i8x16.bitmask(lanesEqual(v128.load(at), byte));
    if (hits) return min(at + ctz(hits), end);
  }
  return end;
}

// @inline
function differences(left: usize, right: usize): u32 {
  return ~i8x16.bitmask(i8x16.eq(v128.load(left), v128.load(right)));
}

// @inline
export function sameBytes(left: usize, right: usize, length: usize): bool {
  for (; length > 16; length -= 16) {
    if (differences(left, right) & 0xffff) return false;
    left += 16;
    right += 16;
  }
  return <usize>ctz(differences(left, right)) >= length;
}

// @inline
function xorAt(left: usize, right: usize): v128 {
  return v128.xor(v128.load(left), v128.load(right));
}

/** Faster than `sameBytes` for long runs that are usually the same. */
// @inline
export function sameLongBytes(left: usize, right: usize, length: usize): bool {
  if (length < 32) return sameBytes(left, right, length);
  const last = length - 32;
  let different = v128.or(xorAt(left + last, right + last), xorAt(left + last + 16, right + last + 16));
  for (let at: usize = 0; at < last; at += 32) {
    different = v128.or(
      different,
      v128.or(xorAt(left + at, right + at), xorAt(left + at + 16, right + at + 16)),
    );
  }
  return !v128.any_true(different);
}

/** Returns the end of the copy. It may write up to 32 bytes past that. */
// @inline
export function append(to: usize, from: usize, length: usize): usize {
  let done: usize = 0;
  do {
    v128.store(to + done, v128.load(from + done));
    v128.store(to + done, v128.load(from + done, 16), 16);
    done += 32;
  } while (done < length);
  return to + length;
}

// @inline
export function appendByte(to: usize, byte: u32): usize {
  store<u8>(to, byte);
  return to + 1;
}

export function appendDigits(to: usize, value: u32, digits: usize): usize {
  for (let place = digits; place > 0; place--) {
    store<u8>(to + place - 1, ZERO + (value % 10));
    value /= 10;
  }
  return to + digits;
}

/** A fixed piece of ASCII, to look for or to write. */
@unmanaged
export class Literal {
  length: usize;
  bytes: usize;

  @inline
  isAt(at: usize): bool {
    return sameBytes(at, this.bytes, this.length);
  }

  @inline
  appendTo(to: usize): usize {
    return append(to, this.bytes, this.length);
  }
}

export function literal(text: string): Literal {
  const bytes = heap.alloc(text.length);
  for (let index = 0; index < text.length; index++) store<u8>(bytes + index, text.charCodeAt(index));
  return { length: text.length, bytes };
}
