import type { History } from './history';
import type { SeriesCounter } from './series-counter';

/** A group is to blame for the pressure when it holds this share of the series around it. */
const HEAVY_SHARE = 0.25;

function heaviestGroup(all: SeriesCounter[], groupOf: (series: SeriesCounter) => unknown): SeriesCounter[] {
  const sizes = new Map<unknown, number>();
  let heaviest: unknown;
  for (const series of all) {
    const group = groupOf(series);
    sizes.set(group, (sizes.get(group) ?? 0) + 1);
    if (sizes.get(group)! > (sizes.get(heaviest) ?? 0)) heaviest = group;
  }
  const isHeavy = (sizes.get(heaviest) ?? 0) >= all.length * HEAVY_SHARE;
  return isHeavy ? all.filter((series) => groupOf(series) === heaviest) : all;
}

/** Frees half of the series of whoever holds most: the least repeated first, and of those the oldest. */
export function foldNames(history: History): void {
  const ofAccount = heaviestGroup(history.allSeries, (series) => series.activity.client.account);
  const candidates = heaviestGroup(ofAccount, (series) => series.activity);
  candidates.sort((a, b) => a.storedNumbers - b.storedNumbers || a.lastSeen - b.lastSeen);
  const evicted = new Set(candidates.slice(0, Math.ceil(candidates.length / 2)));
  history.drop((series) => evicted.has(series) || !series.isVisible);
}
