import type { Activity } from '../detector/view';
import type { ClientClass } from '../requests/client-class';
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

export function sum<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += valueOf(item);
  return total;
}

export function least<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let lowest = Infinity;
  for (const item of items) lowest = Math.min(lowest, valueOf(item));
  return lowest;
}

export function greatest<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  let highest = -Infinity;
  for (const item of items) highest = Math.max(highest, valueOf(item));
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
  for (const item of items) for (const part of partsOf(item)) parts.push(part);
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

/** Works an answer out once for each client, series or view. It must not change while that lives. */
export function remembered<Subject extends object, Answer>(
  answerFor: (subject: Subject) => Answer,
): (subject: Subject) => Answer {
  const answers = new WeakMap<Subject, Answer>();
  return (subject) => {
    let answer = answers.get(subject);
    if (answer === undefined) answers.set(subject, (answer = answerFor(subject)));
    return answer;
  };
}

/** Ids come from the log, so what is kept by id is bounded. */
const MOST_CALLS = 20_000;

/** For what follows from a client's name and class and its call. Clusters share the answers, and none needs freeing. */
export function rememberedByCall<Answer>(
  answerFor: (activity: Activity) => Answer,
): (activity: Activity) => Answer {
  const answers = new Map<string, { readonly class: ClientClass; readonly answer: Answer }>();
  return (activity) => {
    const { id, client } = activity;
    let known = answers.get(id);
    // A new config may change a client's class.
    if (known?.class !== client.class) {
      if (answers.size >= MOST_CALLS) answers.clear();
      answers.set(id, (known = { class: client.class, answer: answerFor(activity) }));
    }
    return known.answer;
  };
}

/** A log loses events and a round may fail, so what holds for this share of a loop holds for the loop. */
export const MOST = 0.7;

export function isMost<Item>(items: readonly Item[], test: (item: Item) => boolean): boolean {
  return items.length > 0 && sum(items, (item) => Number(test(item))) >= items.length * MOST;
}
