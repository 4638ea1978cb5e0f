export type Sample = readonly [labels: Readonly<Record<string, string | number>>, value: number];

/** One metric, as plain data. A name that ends in `_total` is a counter, and any other a gauge. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly samples: readonly Sample[];
}

/** A family with no samples, or with an undefined value, is left out. */
export function family(name: string, help: string, samples: readonly Sample[] | number | undefined): Family {
  return {
    name: `loopwatch_${name}`,
    help,
    samples: typeof samples === 'number' ? [[{}, samples]] : (samples ?? []),
  };
}
