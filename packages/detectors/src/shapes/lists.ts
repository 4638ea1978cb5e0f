export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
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
  return items.reduce((total, item) => total + valueOf(item), 0);
}

export function least<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((lowest, item) => Math.min(lowest, valueOf(item)), Infinity);
}

export function greatest<Item>(items: readonly Item[], valueOf: (item: Item) => number): number {
  return items.reduce((highest, item) => Math.max(highest, valueOf(item)), -Infinity);
}

/** 0 for no values. */
export function median(values: readonly number[]): number {
  const sorted = new Float64Array(values).sort();
  return sorted[sorted.length >> 1] ?? 0;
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
