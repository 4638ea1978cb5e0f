export type Sample = readonly [
  labels: Readonly<Record<string, string | number>>,
  value: number,
  histogramPart?: '_bucket' | '_sum' | '_count',
];

/** One metric, as plain data. It is a histogram if its samples say so, a counter if its name ends in `_total`, or else a gauge. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly samples: readonly Sample[];
}

export function isHistogram({ samples }: Family): boolean {
  return samples[0]?.[2] !== undefined;
}

/** A family with no samples, or with an undefined value, is left out. */
export function family(name: string, help: string, samples: readonly Sample[] | number | undefined): Family {
  return {
    name: `loopwatch_${name}`,
    help,
    samples: typeof samples === 'number' ? [[{}, samples]] : (samples ?? []),
  };
}

/** Samples of one series are added up. */
export function summed(samples: readonly Sample[]): Sample[] {
  const totals = new Map<string, Sample>();
  for (const [labels, value, part] of samples) {
    const series = (part ?? '') + JSON.stringify(labels);
    totals.set(series, [labels, value + (totals.get(series)?.[1] ?? 0), part]);
  }
  return [...totals.values()];
}
