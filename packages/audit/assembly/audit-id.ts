// The same packing as `packAuditId` in core.
import { byteAt, DASH, lanesBetween, LETTER_A, ZERO } from './bytes';
import { loadPrefix } from './hash';

const UUID_LENGTH: usize = 36;

// @inline
function hexLanes(digits: v128): v128 {
  return v128.or(lanesBetween(digits, ZERO, 10), lanesBetween(digits, LETTER_A, 6));
}

/** Sixteen hexadecimal digits, as eight 16-bit lanes that each hold a byte. */
// @inline
function decodeHex(digits: v128): v128 {
  const letters = v128.and(lanesBetween(digits, LETTER_A, 6), i8x16.splat(9));
  const nibbles = i8x16.add(v128.and(digits, i8x16.splat(0x0f)), letters);
  return v128.and(v128.or(i16x8.shl(nibbles, 4), i16x8.shr_u(nibbles, 8)), i16x8.splat(0xff));
}

// @inline
function storeBigEndian(to: usize, bytes: v128): void {
  v128.store(to, i8x16.shuffle(bytes, bytes, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
}

/** False if the text is not a UUID in lower case. */
export function packUuid(to: usize, at: usize, length: usize): bool {
  if (length != UUID_LENGTH) return false;
  if (byteAt(at + 8) != DASH || byteAt(at + 13) != DASH) return false;
  if (byteAt(at + 18) != DASH || byteAt(at + 23) != DASH) return false;
  const high = v128.load32_lane(at + 14, v128.load32_lane(at + 9, v128.load(at), 2), 3);
  const low = v128.load32_lane(at + 19, v128.load(at + 20), 0);
  if (!i8x16.all_true(v128.and(hexLanes(high), hexLanes(low)))) return false;
  storeBigEndian(to, i8x16.narrow_i16x8_u(decodeHex(high), decodeHex(low)));
  return true;
}

/** False if the text is not ASCII, where the cut could fall inside a character. */
export function packText(to: usize, at: usize, length: usize): bool {
  const start = loadPrefix(at, min(length, 16));
  storeBigEndian(to, start);
  return i8x16.bitmask(start) == 0;
}
