// The same hashes as src/events/hash.ts, with the four lanes in one register.

const PREFIX_MASKS = memory.data(32, 16);
memory.fill(PREFIX_MASKS, 0xff, 16);

/** The first `length` bytes at `at`, at most 16, and zeros after them. */
// @inline
export function loadPrefix(at: usize, length: usize): v128 {
  return v128.and(v128.load(at), v128.load(PREFIX_MASKS + 16 - length));
}

// @inline
export function mix(left: u32, right: u32): u32 {
  let word = right * 0xcc9e2d51;
  word = (left ^ word ^ (word >> 15)) * 0x85ebca6b;
  return word ^ (word >> 13);
}

// @inline
function mixLanes(left: v128, right: v128): v128 {
  let words = i32x4.mul(right, i32x4.splat(0xcc9e2d51));
  words = i32x4.mul(v128.xor(left, v128.xor(words, i32x4.shr_u(words, 15))), i32x4.splat(0x85ebca6b));
  return v128.xor(words, i32x4.shr_u(words, 13));
}

// @inline
export function seeds(): v128 {
  return i32x4(0x243f6a88, 0x13198a2e, 0x299f31d0, 0x082efa98);
}

// @inline
export function absorb(lanes: v128, at: usize, length: usize): v128 {
  for (const tail = at + (length & ~15); at < tail; at += 16) lanes = mixLanes(lanes, v128.load(at));
  return mixLanes(lanes, i8x16.replace_lane(loadPrefix(at, length & 15), 15, <i8>length));
}

// @inline
export function hashText(at: usize, length: usize): u32 {
  const lanes = absorb(seeds(), at, length);
  const pairs = i32x4.add(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  return i32x4.extract_lane(pairs, 0) + i32x4.extract_lane(pairs, 1);
}
