import { Column } from '../requests/block';
import { receivedTime } from '../requests/row';
import { scratchWords } from '../series/scratch';

/** A bucket with more rows than this, as when times are whole seconds, is left to the built-in sort. */
const FEW_ROWS = 16;

/**
 * Sorts row offsets by (time, id). Requests are spread over their minute, so dealing them into as many buckets
 * as there are rows leaves few to compare, and takes a third of the time of the built-in sort.
 */
export function inTimeOrder(rows: Int32Array, offsets: Int32Array): Int32Array {
  const { length } = offsets;
  if (length < 2) return offsets;
  let earliest = Infinity;
  let latest = -Infinity;
  for (let index = 0; index < length; index++) {
    const time = receivedTime(rows, offsets[index]!);
    if (time < earliest) earliest = time;
    if (time > latest) latest = time;
  }
  const scale = (length - 1) / (latest - earliest || 1);
  const bucketOf = (row: number) => ((receivedTime(rows, row) - earliest) * scale) | 0;

  // Each bucket's size, then its start, and once it is filled, its end.
  const bounds = scratchWords(length + 1);
  for (let index = 0; index < length; index++) bounds[bucketOf(offsets[index]!) + 1]!++;
  for (let bucket = 1; bucket < length; bucket++) bounds[bucket]! += bounds[bucket - 1]!;
  const sorted = scratchWords(length);
  for (let index = 0; index < length; index++) sorted[bounds[bucketOf(offsets[index]!)]!++] = offsets[index]!;

  for (let bucket = 0, start = 0; bucket < length; start = bounds[bucket++]!) {
    if (bounds[bucket]! - start > 1) sortPart(rows, sorted, start, bounds[bucket]!);
  }
  return sorted;
}

function compare(rows: Int32Array, a: number, b: number): number {
  return (
    rows[a + Column.minute]! - rows[b + Column.minute]! ||
    rows[a + Column.micros]! - rows[b + Column.micros]! ||
    rows[a + Column.idHigh]! - rows[b + Column.idHigh]! ||
    rows[a + Column.idLow]! - rows[b + Column.idLow]!
  );
}

function sortPart(rows: Int32Array, offsets: Int32Array, start: number, end: number): void {
  if (end - start > FEW_ROWS) {
    offsets.subarray(start, end).sort((a, b) => compare(rows, a, b));
    return;
  }
  for (let next = start + 1; next < end; next++) {
    const row = offsets[next]!;
    let at = next;
    for (; at > start && compare(rows, offsets[at - 1]!, row) > 0; at--) offsets[at] = offsets[at - 1]!;
    offsets[at] = row;
  }
}
