import { givePageBack, takePage } from './spare-pages';

const OFFSET_BITS = 16;
const LARGEST_PAGE_WORDS = 1 << OFFSET_BITS;
const SMALLEST_PAGE_WORDS = 512;
/** A new page adds this share to the pool, or up to twice that, so that a small cluster wastes little. */
const PAGE_SHARE = 1 / 16;
/** A list's first word holds its capacity and its length, both in words, in one half each. */
const HALF_BITS = 16;
const HALF_MASK = (1 << HALF_BITS) - 1;

/** Every counter starts with this list. It has no room, so the first addition moves it. */
export const EMPTY_LIST = 0;

/** Where a list's words begin in its page. */
export const startOf = (list: number) => (list & (LARGEST_PAGE_WORDS - 1)) + 1;

/** The words in the list that begins there. */
export const lengthAt = (page: Int32Array, start: number) => page[start - 1]! & HALF_MASK;

/**
 * Many short lists of 32-bit words, in a few large arrays. A list is known by its address, which changes when
 * it needs more room. Nothing is freed: once `wastedShare` is high, the owner copies its lists into a new pool.
 */
export class ListPool {
  private readonly pages = [takePage(SMALLEST_PAGE_WORDS).fill(0, 0, 1)];
  /** The words of the last page that are taken. */
  private taken = 1;
  private words = SMALLEST_PAGE_WORDS;
  private wastedWords = 0;
  /** During a trial, lists before this address are copied instead of changed. */
  private frozenBefore = 0;

  get bytes(): number {
    return this.words * Int32Array.BYTES_PER_ELEMENT;
  }

  get wastedShare(): number {
    return this.wastedWords / this.words;
  }

  pageOf(list: number): Int32Array {
    return this.pages[list >>> OFFSET_BITS]!;
  }

  lengthOf(list: number): number {
    return lengthAt(this.pageOf(list), startOf(list));
  }

  isFrozen(list: number): boolean {
    return list < this.frozenBefore;
  }

  /** Whether the list can take that many more words where it is. */
  hasRoom(list: number, words: number): boolean {
    const header = this.pageOf(list)[startOf(list) - 1]!;
    return !this.isFrozen(list) && (header & HALF_MASK) + words <= header >>> HALF_BITS;
  }

  /** Drops the list's first `dropped` words and makes room for `room` more. Returns its address. */
  reshape(list: number, dropped: number, room: number): number {
    if (list === EMPTY_LIST || !this.hasRoom(list, room - dropped)) {
      this.release(list);
      return this.copyFrom(this, list, dropped, room);
    }
    this.cut(list, startOf(list), dropped);
    return list;
  }

  /** Makes a gap at `at` in a list that has room for it. */
  openGap(list: number, at: number, words: number): void {
    const page = this.pageOf(list);
    const start = startOf(list);
    const end = start + lengthAt(page, start);
    if (at < end) page.copyWithin(at + words, at, end);
    page[start - 1]! += words;
  }

  cut(list: number, at: number, words: number): void {
    const page = this.pageOf(list);
    page.copyWithin(at, at + words, startOf(list) + this.lengthOf(list));
    page[startOf(list) - 1]! -= words;
  }

  release(list: number): void {
    if (list !== EMPTY_LIST) this.wastedWords += 1 + (this.pageOf(list)[startOf(list) - 1]! >>> HALF_BITS);
  }

  /** Copies a list of any pool, less its first `dropped` words, with room for `room` more. */
  copyFrom(source: ListPool, list: number, dropped: number, room: number): number {
    const length = source.lengthOf(list) - dropped;
    if (length + room === 0) return EMPTY_LIST;
    const copy = this.create(length + room);
    const fromPage = source.pageOf(list);
    const toPage = this.pageOf(copy);
    const from = startOf(list) + dropped;
    const to = startOf(copy);
    toPage[to - 1]! += length;
    for (let word = 0; word < length; word++) toPage[to + word] = fromPage[from + word]!;
    return copy;
  }

  /** Leaves every list that exists now as it is. Returns the function that frees all that are made after. */
  beginTrial(): () => void {
    const { taken, words, wastedWords } = this;
    const pageCount = this.pages.length;
    this.frozenBefore = (pageCount - 1) * LARGEST_PAGE_WORDS + taken;
    return () => {
      this.pages.splice(pageCount).forEach(givePageBack);
      this.taken = taken;
      this.words = words;
      this.wastedWords = wastedWords;
      this.frozenBefore = 0;
    };
  }

  /** The pool is of no use afterwards. */
  close(): void {
    this.pages.splice(0).forEach(givePageBack);
  }

  /** A new list, with room for that many words. */
  create(room: number): number {
    const { pages } = this;
    const words = room + 1;
    if (this.taken + words > pages[pages.length - 1]!.length) {
      const wanted = Math.max(words, SMALLEST_PAGE_WORDS, Math.ceil(this.words * PAGE_SHARE));
      const page = takePage(Math.min(wanted, LARGEST_PAGE_WORDS));
      pages.push(page);
      this.words += page.length;
      this.taken = 0;
    }
    const list = ((pages.length - 1) << OFFSET_BITS) | this.taken;
    pages[pages.length - 1]![this.taken] = room << HALF_BITS;
    this.taken += words;
    return list;
  }
}
