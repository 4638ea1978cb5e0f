import { type Block, Column, ROW_WORDS } from '../requests/block';
import { withRoom } from '../series/columns';
import { NONE } from '../series/hash-index';
import type { SeriesTable } from '../series/series-table';
import { splitSeries, type SplitSeries } from '../series/split-series';
import { FloodGate, type FloodWatch } from './flood';
import { NameFolding } from './name-folding';

/** An empty table and its place in a map. */
const FIXED_BYTES = 400;

export interface NameLimits {
  /** How many series a minute may add to the cluster's table before names are folded. */
  readonly newSeries: number;
  /** A flood's names tell a detector nothing, but whoever counts by name wants them. */
  readonly floods: FloodWatch | undefined;
}

/** The events of one cluster and minute, copies included, in the order in which they came. */
export class MinuteTable {
  /** `Column.series` holds numbers in `series`. */
  rows: Int32Array;
  /** The words of `rows` in use. */
  end = 0;
  /** The minute brought more new series than the budget allows. */
  foldedNames = false;
  foldedFlood = false;
  private newSeries = 0;
  private folding: NameFolding | undefined = undefined;
  private floodGate: FloodGate | undefined = undefined;

  constructor(
    public series: SeriesTable,
    private readonly limits: NameLimits,
    expectedWords = 0,
  ) {
    this.rows = new Int32Array(expectedWords);
  }

  get bytes(): number {
    return FIXED_BYTES + this.rows.byteLength;
  }

  /** Copies the rows of a block from `start` up to `end`. */
  add(block: Block, start = 0, end = block.rows.length): void {
    const first = this.end;
    this.end += end - start;
    const rows = (this.rows = withRoom(this.rows, this.end));
    rows.set(block.rows.subarray(start, end), first);
    for (let at = first + Column.series; at < this.end; at += ROW_WORDS) {
      rows[at] = this.numberOf(splitSeries(block.series[rows[at]!]!), rows[at + Column.minute]!);
    }
  }

  seriesAt(row: number): number {
    return this.rows[row + Column.series]!;
  }

  /** Follows the series into a new table. */
  moveTo(series: SeriesTable, numberOf: (old: number) => number): void {
    const { rows } = this;
    for (let at: number = Column.series; at < this.end; at += ROW_WORDS) rows[at] = numberOf(rows[at]!);
    this.series = series;
  }

  /** The table is of no use afterwards, as the block takes its rows. */
  intoBlock(cluster: string): Block {
    const { rows } = this;
    const series: SplitSeries[] = [];
    const places = new Map<number, number>();
    for (let at: number = Column.series; at < this.end; at += ROW_WORDS) {
      let place = places.get(rows[at]!);
      if (place === undefined)
        places.set(rows[at]!, (place = series.push(this.series.splitOf(rows[at]!)) - 1));
      rows[at] = place;
    }
    return { cluster, series, rows: rows.subarray(0, this.end) };
  }

  private numberOf(series: SplitSeries, minute: number): number {
    const table = this.series;
    if (table.knows(series)) return series.number;
    const { size } = table;
    // Finding out who fills the minute costs time, so it starts only when half of the limit is used.
    const isCrowded = this.newSeries >= this.limits.newSeries / 2;
    const { floods } = this.limits;
    const isFlood = floods?.isFlood(table, series.call, minute) ?? false;
    let number = table.numberOf(series, !isCrowded && !isFlood);
    if (number === NONE) number = this.admit(series, isCrowded, isFlood);
    if (number < size) return number;
    this.newSeries++;
    floods?.count(table, series.call, minute);
    return number;
  }

  /** Numbers a new series, or the parent that it is counted under. */
  private admit(series: SplitSeries, isCrowded: boolean, isFlood: boolean): number {
    const gate = isFlood ? (this.floodGate ??= new FloodGate()) : undefined;
    if (isCrowded) this.folding ??= new NameFolding(this.limits.newSeries, this.newSeries);
    const passed = gate?.admit(series) ?? series;
    const admitted = this.folding?.admit(passed) ?? passed;
    this.foldedFlood ||= passed !== series;
    this.foldedNames ||= admitted !== passed;
    const { size } = this.series;
    const number = this.series.numberOf(admitted);
    if (number < size) return number;
    gate?.count(series);
    this.folding?.count(admitted);
    return number;
  }
}
