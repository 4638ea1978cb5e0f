import { Column, ROW_WORDS } from '../requests/block';
import type { NamedSeries } from '../requests/series-key';
import { NameFolding } from './name-folding';

const INITIAL_ROWS = 32;
/** A key, its id and its place in the index. */
export const SERIES_BYTES = 600;

/** The events of one cluster and minute, copies included, in the order in which they came. */
export class MinuteTable {
  readonly series: NamedSeries[] = [];
  rows = new Int32Array(INITIAL_ROWS * ROW_WORDS);
  /** The words of `rows` in use. */
  end = 0;
  foldedNames = false;
  private readonly indexById = new Map<string, number>();
  private folding: NameFolding | undefined;

  constructor(private readonly seriesLimit: number) {}

  get bytes(): number {
    return this.rows.byteLength + this.series.length * SERIES_BYTES;
  }

  add(series: NamedSeries, source: Int32Array, sourceRow: number): void {
    if (this.end === this.rows.length) this.grow();
    const { rows, end } = this;
    for (let word = 0; word < ROW_WORDS; word++) rows[end + word] = source[sourceRow + word]!;
    rows[end + Column.series] = this.indexById.get(series.id) ?? this.admit(series);
    this.end = end + ROW_WORDS;
  }

  seriesAt(row: number): NamedSeries {
    return this.series[this.rows[row + Column.series]!]!;
  }

  private admit(series: NamedSeries): number {
    if (this.series.length < this.seriesLimit) return this.append(series);
    this.folding ??= new NameFolding(this.seriesLimit, this.series);
    const parent = this.folding.parentFor(series);
    if (parent === undefined) return this.append(series);
    this.foldedNames = true;
    return this.indexById.get(parent.id) ?? this.append(parent);
  }

  private append(series: NamedSeries): number {
    this.folding?.hold(series);
    this.indexById.set(series.id, this.series.length);
    return this.series.push(series) - 1;
  }

  private grow(): void {
    const larger = new Int32Array(this.rows.length * 2);
    larger.set(this.rows);
    this.rows = larger;
  }
}
