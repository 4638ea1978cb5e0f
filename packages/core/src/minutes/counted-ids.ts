import { ROW_WORDS } from '../requests/block';
import { shortId } from '../requests/row';
import type { MinuteTable } from './minute-table';

const LATE_ID_BYTES = 48;

/** The events of one sealed minute, at eight bytes each. */
class MinuteIds {
  readonly sealed: Float64Array;
  late: Set<number> | undefined;
  private isSorted = false;

  constructor(table?: MinuteTable) {
    this.sealed = new Float64Array((table?.end ?? 0) / ROW_WORDS);
    for (let index = 0; index < this.sealed.length; index++) {
      this.sealed[index] = shortId(table!.rows, index * ROW_WORDS);
    }
  }

  get bytes(): number {
    return this.sealed.byteLength + (this.late?.size ?? 0) * LATE_ID_BYTES;
  }

  has(wanted: number): boolean {
    if (!this.isSorted) this.sealed.sort();
    this.isSorted = true;
    let low = 0;
    let high = this.sealed.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.sealed[middle]! < wanted) low = middle + 1;
      else high = middle;
    }
    return this.sealed[low] === wanted || this.late?.has(wanted) === true;
  }
}

/** Remembers what sealed minutes held, to know a resent event and the start of a watch that has ended. */
export class CountedIds {
  bytes = 0;
  private readonly minutes = new Map<number, MinuteIds>();

  seal(minute: number, table: MinuteTable): void {
    const ids = new MinuteIds(table);
    this.minutes.set(minute, ids);
    this.bytes += ids.bytes;
  }

  has(minute: number, rows: Int32Array, row: number): boolean {
    return this.minutes.get(minute)?.has(shortId(rows, row)) ?? false;
  }

  addLate(minute: number, rows: Int32Array, row: number): void {
    let ids = this.minutes.get(minute);
    if (ids === undefined) this.minutes.set(minute, (ids = new MinuteIds()));
    (ids.late ??= new Set()).add(shortId(rows, row));
    this.bytes += LATE_ID_BYTES;
  }

  forget(isGone: (minute: number) => boolean): void {
    this.minutes.forEach((ids, minute) => {
      if (!isGone(minute)) return;
      this.minutes.delete(minute);
      this.bytes -= ids.bytes;
    });
  }

  oldestMinute(): number {
    return Math.min(...this.minutes.keys());
  }
}
