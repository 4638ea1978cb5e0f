// A replaced page would wait for a full collection, and then leave a hole in the heap. In a fleet whose clusters
// pack their lists in turn, that is a large part of the process. So the next pool takes it instead.

const MOST_SPARE_WORDS = 2 ** 20;

/** By their length. */
const spares = new Map<number, Int32Array[]>();
let spareWords = 0;

/** A page of the next power of two in length. It may hold old words. */
export function takePage(leastWords: number): Int32Array {
  const words = 2 ** Math.ceil(Math.log2(leastWords));
  const spare = spares.get(words)?.pop();
  if (spare) spareWords -= words;
  return spare ?? new Int32Array(words);
}

/** Nothing may read the page afterwards. */
export function givePageBack(page: Int32Array): void {
  if (spareWords + page.length > MOST_SPARE_WORDS) return;
  spareWords += page.length;
  if (!spares.get(page.length)?.push(page)) spares.set(page.length, [page]);
}
