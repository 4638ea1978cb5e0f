// Gives each distinct signature, part of one, or outline a number. JavaScript reads a text once, when it is new.
import { append, sameLongBytes } from './bytes';
import { MAX_TEXTS, SLOTS, TEXT_BOUNDS, TEXTS, TEXTS_BYTES } from './memory';

/** Each slot is a hash and a number plus one. At most half are in use. */
const SLOT_COUNT: usize = MAX_TEXTS * 2;
const MAX_PROBES = 128;
/** Left free before each batch, so that the table seldom fills within one. */
const SPARE_TEXTS: usize = 16 * 1024;
const SPARE_BYTES: usize = 8 * 1024 * 1024;
const MULTIPLIER: u64 = ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;

export let textCount: usize = 0;
let hashMask: u32 = u32.MAX_VALUE;

/** Narrows the hash, so that a test can make texts collide. */
export function setHashMask(mask: u32): void {
  hashMask = mask;
}

// @inline
function boundOf(text: usize): usize {
  return load<u32>(TEXT_BOUNDS + text * 4);
}

export function forgetTextsIfFull(): void {
  if (textCount + SPARE_TEXTS < MAX_TEXTS && boundOf(textCount) + SPARE_BYTES < TEXTS_BYTES) return;
  forgetTexts();
}

export function forgetTexts(): void {
  memory.fill(SLOTS, 0, SLOT_COUNT * 8);
  textCount = 0;
}

// @inline
function hashOf(at: usize, end: usize): u32 {
  v128.store(end, i8x16.splat(0));
  let even: u64 = 0;
  let odd: u64 = MULTIPLIER;
  for (; at < end; at += 16) {
    even = rotl((even ^ load<u64>(at)) * MULTIPLIER, 29);
    odd = rotl((odd ^ load<u64>(at, 8)) * MULTIPLIER, 29);
  }
  return (<u32>(((even * MULTIPLIER + odd) * MULTIPLIER) >> 32)) & hashMask;
}

/** The number of the text, or -1 if there is no room. Texts are compared in full, so a collision is harmless. */
export function intern(start: usize, end: usize): i32 {
  const length = end - start;
  const hash = hashOf(start, end);
  for (let probe = 0; probe < MAX_PROBES; probe++) {
    const slot = SLOTS + ((<usize>(hash + probe)) & (SLOT_COUNT - 1)) * 8;
    const taken = load<u32>(slot, 4);
    if (!taken) {
      const used = boundOf(textCount);
      if (textCount == MAX_TEXTS || used + length > TEXTS_BYTES) return -1;
      append(TEXTS + used, start, length);
      store<u32>(TEXT_BOUNDS + ++textCount * 4, used + length);
      store<u32>(slot, hash);
      store<u32>(slot, textCount, 4);
      return <i32>textCount - 1;
    }
    if (load<u32>(slot) != hash) continue;
    const offset = boundOf(taken - 1);
    if (boundOf(taken) - offset == length && sameLongBytes(TEXTS + offset, start, length)) return taken - 1;
  }
  return -1;
}
