import { Column } from '../requests/block';
import { shortId } from '../requests/row';

/** Spare slots keep searches short. */
const SLOTS_PER_ID = 1.25;
/** An array costs about as much as forty ids, so the sets of several quiet minutes share one. */
const PAGE = { sets: 8, mostSlots: 1024 };

/** A set of request ids whose size is known in advance, at ten bytes each. */
export class IdSet {
  /** An id plus one, so that zero is empty. */
  private readonly page: Float64Array;
  private readonly start: number;
  private readonly length: number;

  /** It takes the room that follows `previous`, if there is enough. */
  constructor(most: number, previous?: IdSet) {
    this.length = Math.ceil(most * SLOTS_PER_ID) + 1;
    this.start = previous ? previous.start + previous.length : 0;
    if (previous && this.start + this.length <= previous.page.length) {
      this.page = previous.page;
    } else {
      const isShared = previous !== undefined && this.length * PAGE.sets <= PAGE.mostSlots;
      this.page = new Float64Array(this.length * (isShared ? PAGE.sets : 1));
      this.start = 0;
    }
  }

  get bytes(): number {
    return this.length * Float64Array.BYTES_PER_ELEMENT;
  }

  add(rows: Int32Array, row: number): void {
    this.page[this.slotOf(rows, row)] = shortId(rows, row) + 1;
  }

  has(rows: Int32Array, row: number): boolean {
    return this.page[this.slotOf(rows, row)] !== 0;
  }

  /** The slot that holds the row's id, or the empty one where it would go. */
  private slotOf(rows: Int32Array, row: number): number {
    const { page, start, length } = this;
    const wanted = shortId(rows, row) + 1;
    let slot = start + ((rows[row + Column.idLow]! >>> 1) % length);
    while (page[slot] !== 0 && page[slot] !== wanted) slot = slot + 1 === start + length ? start : slot + 1;
    return slot;
  }
}
