// Half of an event says who called and why they were allowed, in the same bytes as on their last call.
// Comparing those with a remembered copy takes a fraction of the time that walking them does.
import { append, CLOSE, find, NEWLINE, sameLongBytes } from './bytes';
import { mix } from './hash';
import { MEMO_BYTES, MEMO_COUNT, MEMOS } from './memory';

/** A whole JSON object that has been walked before. */
@unmanaged
export class Memo {
  length: usize;
  /** What the walk found, as positions from the start of the object; a length of 0 if it found nothing. */
  firstStart: usize;
  firstLength: usize;
  secondStart: usize;
  secondLength: usize;
  excess: i32;

  @inline
  isAt(at: usize): bool {
    return this.length != 0 && sameLongBytes(at, changetype<usize>(this) + HEADER_BYTES, this.length);
  }

  /** False if the object is too long, or spans lines, which must not match where a line is a record. */
  keep(start: usize, end: usize): bool {
    if (end - start > MAX_LENGTH || find(NEWLINE, start, end) < end) return false;
    this.length = end - start;
    append(changetype<usize>(this) + HEADER_BYTES, start, this.length);
    return true;
  }
}

const HEADER_BYTES: usize = 32;
/** Leaves room for what `append` writes past the end. */
const MAX_LENGTH = MEMO_BYTES - HEADER_BYTES - 32;

export const enum Topic {
  user,
  annotations,
}

/** The one place where the object at `at` may be remembered. A poor guess costs only a miss. */
// @inline
export function memoFor(topic: Topic, at: usize): Memo {
  const length = find(CLOSE, at, at + MAX_LENGTH) - at;
  const sample =
    load<u32>(at + length - 8) + load<u32>(at + length / 2) * 31 + load<u32>(at + length / 4) * 961;
  const place = <usize>mix(<u32>length, sample) % (MEMO_COUNT / 2);
  return changetype<Memo>(MEMOS + (place * 2 + topic) * MEMO_BYTES);
}
