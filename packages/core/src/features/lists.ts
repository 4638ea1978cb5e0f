import { withRoom } from '../series/columns';

export function groupBy<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function distinct(texts: Iterable<string>): string[] {
  return [...new Set(texts)].sort();
}

// What follows sees arrays of every kind, over which `for...of` makes an object for each step. So it goes by index.

export function sum<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let total = 0;
  for (let index = 0; index < items.length; index++) total += valueOf(items[index]!);
  return total;
}

export function least<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let lowest = Infinity;
  for (let index = 0; index < items.length; index++) lowest = Math.min(lowest, valueOf(items[index]!));
  return lowest;
}

export function greatest<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let highest = -Infinity;
  for (let index = 0; index < items.length; index++) highest = Math.max(highest, valueOf(items[index]!));
  return highest;
}

const SHORT_LIST = 64;

/** A copy, smallest first. */
export function sorted(values: readonly number[]): number[] {
  const copy = values.slice();
  if (values.length > SHORT_LIST) {
    new Float64Array(values).sort().forEach((value, index) => (copy[index] = value));
    return copy;
  }
  // Nearly every list is short, and then an insertion sort is several times quicker than the built-in ones.
  for (let next = 1; next < copy.length; next++) {
    const value = copy[next]!;
    let at = next;
    for (; at > 0 && copy[at - 1]! > value; at--) copy[at] = copy[at - 1]!;
    copy[at] = value;
  }
  return copy;
}

/** The first of these values, which are in order, that is not below `from`; Infinity if there is none. */
export function firstFrom(values: readonly number[], from: number): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle]! < from) low = middle + 1;
    else high = middle;
  }
  return values[low] ?? Infinity;
}

let scratch = new Float64Array(SHORT_LIST);

/** 0 for no values. It partitions around the middle, as quickselect does, which takes a fraction of a sort. */
export function median(values: readonly number[]): number {
  if (values.length === 0) return 0;
  const work = (scratch = withRoom(scratch, values.length));
  for (let index = 0; index < values.length; index++) work[index] = values[index]!;
  const middle = values.length >> 1;
  for (let low = 0, high = values.length - 1; low < high;) {
    const pivot = work[middle]!;
    let left = low;
    let right = high;
    while (left <= right) {
      while (work[left]! < pivot) left++;
      while (work[right]! > pivot) right--;
      if (left > right) break;
      const value = work[left]!;
      work[left++] = work[right]!;
      work[right--] = value;
    }
    if (right < middle) low = left;
    if (left > middle) high = right;
  }
  return work[middle]!;
}

/** Like `flatMap`, which is slow enough in Node 20 to show in every profile. */
export function gather<Item, Part>(items: readonly Item[], partsOf: (item: Item) => readonly Part[]): Part[] {
  const parts: Part[] = [];
  for (let index = 0; index < items.length; index++) {
    const own = partsOf(items[index]!);
    for (let at = 0; at < own.length; at++) parts.push(own[at]!);
  }
  return parts;
}

/** The item with the highest weight. A tie goes by name, so that the order of the items never shows. */
export function heaviest<Item>(
  items: readonly Item[],
  weigh: (item: Item) => number,
  nameOf: (item: Item) => string,
): Item {
  return items.reduce((best, item) => {
    const lead = weigh(item) - weigh(best);
    return lead > 0 || (lead === 0 && nameOf(item) < nameOf(best)) ? item : best;
  });
}

/** A log loses events and a round may fail, so what holds for this share of a loop holds for the loop. */
export const MOST = 0.7;

export function isMost<Item>(items: readonly Item[], test: (item: Item) => boolean): boolean {
  return items.length > 0 && sum(items, (item) => Number(test(item))) >= items.length * MOST;
}
