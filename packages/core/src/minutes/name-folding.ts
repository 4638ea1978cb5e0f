import { FOLDED } from '../requests/identity';
import { type NamedSeries, nameSeries, type SeriesKey } from '../requests/series-key';

interface Tier {
  /** The tier applies once the minute holds this many times its limit of series. */
  readonly fullness: number;
  readonly parentOf: (key: SeriesKey) => string;
  readonly fold: (key: SeriesKey) => Partial<SeriesKey>;
}

/** Each tier folds only the parents that fill the minute, so a flood loses its own detail before anyone else's. */
const TIERS: readonly Tier[] = [
  {
    fullness: 2,
    parentOf: () => 'everyone',
    fold: ({ code }) => ({ user: FOLDED, verb: FOLDED, resource: FOLDED, name: FOLDED, code }),
  },
  {
    fullness: 1.5,
    parentOf: ({ user }) => `user ${user}`,
    fold: ({ user, code }) => ({ user, verb: FOLDED, resource: FOLDED, name: FOLDED, code }),
  },
  {
    fullness: 1,
    parentOf: ({ user, verb, resource }) => `calls ${verb} ${resource} ${user}`,
    fold: (key) => ({ ...key, namespace: key.namespace && FOLDED, name: FOLDED, pod: '', address: '' }),
  },
];
const HEAVY_SHARE_OF_LIMIT = 1 / 16;

/** Decides which new series of an overfull minute are counted under a parent instead. */
export class NameFolding {
  private readonly seriesByParent = new Map<string, number>();
  private held = 0;

  constructor(
    private readonly limit: number,
    existing: readonly NamedSeries[],
  ) {
    for (const series of existing) this.hold(series);
  }

  hold({ key }: NamedSeries): void {
    this.held++;
    for (const tier of TIERS) {
      const parent = tier.parentOf(key);
      this.seriesByParent.set(parent, (this.seriesByParent.get(parent) ?? 0) + 1);
    }
  }

  /** The parent to count a new series under, if it may not have a place of its own. */
  parentFor({ key }: NamedSeries): NamedSeries | undefined {
    const tier = TIERS.find(
      ({ fullness, parentOf }) =>
        this.held >= fullness * this.limit &&
        (this.seriesByParent.get(parentOf(key)) ?? 0) >= this.limit * HEAVY_SHARE_OF_LIMIT,
    );
    return tier && nameSeries(tier.fold(key));
  }
}
