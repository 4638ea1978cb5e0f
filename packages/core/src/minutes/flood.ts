import { FOLDED } from '../requests/identity';
import type { SeriesTable } from '../series/series-table';
import { type Call, type Caller, SplitSeries } from '../series/split-series';

/** Once a call has lately brought this many new series, each of its callers may add only so many in a minute. */
export const FLOOD = { series: 20_000, newPerMinute: 500 };
const LONGEST_STRETCH_MINUTES = 30;

/** Tells which calls are floods. It goes by event time, since a scan holds the series of its whole log at once. */
export class FloodWatch {
  private readonly stretchMinutes: number;
  /** By stretch of the clock: how many new series each call has brought. */
  private readonly counts = new Map<number, Map<Call, number>>();

  constructor(horizonMinutes: number) {
    // A replay of the horizon must bring back both of the stretches that are read.
    this.stretchMinutes = Math.min(LONGEST_STRETCH_MINUTES, horizonMinutes / 2);
  }

  /** Only reads and failures: what becomes of an object is told from the accepted writes of its name. */
  isFlood(table: SeriesTable, call: Call, minute: number): boolean {
    if (table.size < FLOOD.series || (call.isWrite && !call.hasFailed)) return false;
    if (table.countSeriesOf(call) < FLOOD.series) return false;
    const stretch = this.stretchOf(minute);
    const countIn = (one: number) => this.counts.get(one)?.get(call) ?? 0;
    return FLOOD.newPerMinute + countIn(stretch) + countIn(stretch - 1) >= FLOOD.series;
  }

  /** Call for each new series. A call's first few are taken as read, as most calls never have more. */
  count(table: SeriesTable, call: Call, minute: number): void {
    if (table.countSeriesOf(call) <= FLOOD.newPerMinute) return;
    const stretch = this.stretchOf(minute);
    const counts = this.counts.get(stretch) ?? new Map<Call, number>();
    this.counts.set(stretch, counts.set(call, (counts.get(call) ?? 0) + 1));
  }

  forgetBefore(minute: number): void {
    for (const stretch of this.counts.keys())
      if (stretch < this.stretchOf(minute) - 1) this.counts.delete(stretch);
  }

  private stretchOf(minute: number): number {
    return Math.floor(minute / this.stretchMinutes);
  }
}

/** Limits the names that one caller brings in one minute. Thousands of kubelets that each bring a few all keep theirs. */
export class FloodGate {
  private readonly admitted = new Map<Call, Map<Caller, number>>();

  /** The series itself if it may have a place of its own, or else its parent. */
  admit(series: SplitSeries): SplitSeries {
    const { caller, call, namespace } = series;
    const count = this.admitted.get(call)?.get(caller) ?? 0;
    if (count < FLOOD.newPerMinute) return series;
    // Namespaces can be invented too.
    return new SplitSeries(caller, call, count < 2 * FLOOD.newPerMinute ? namespace : FOLDED, FOLDED);
  }

  /** Call for each series that gets a place. */
  count({ caller, call }: SplitSeries): void {
    const counts = this.admitted.get(call) ?? new Map<Caller, number>();
    this.admitted.set(call, counts.set(caller, (counts.get(caller) ?? 0) + 1));
  }
}
