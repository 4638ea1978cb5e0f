import { type Block, Column, ROW_WORDS } from '../requests/block';
import type { NamedSeries } from '../requests/series-key';
import { NameFolding } from './name-folding';

/** Room for the ends of watches, which come a few at a time. */
const SPARE_WORDS = 16 * ROW_WORDS;
/** A key with its id, and its place in one table's index. */
export const KEY_BYTES = 550;
const INDEX_BYTES = 50;

/** The events of one cluster and minute, copies included, in the order in which they came. */
export class MinuteTable {
  readonly series: NamedSeries[] = [];
  rows = new Int32Array();
  /** The words of `rows` in use. */
  end = 0;
  foldedNames = false;
  private readonly indexById = new Map<string, number>();
  private folding: NameFolding | undefined;
  private ownKeys = 0;

  /** Minutes share most of their keys, so each is charged only to the table that first adds it to `chargedKeys`. */
  constructor(
    private readonly seriesLimit: number,
    private readonly chargedKeys?: WeakSet<NamedSeries>,
  ) {}

  get bytes(): number {
    return this.rows.byteLength + this.series.length * INDEX_BYTES + this.ownKeys * KEY_BYTES;
  }

  /** Copies the rows of a block from `start` up to `end`. */
  add(block: Block, start = 0, end = block.rows.length): void {
    const first = this.end;
    this.end += end - start;
    if (this.end > this.rows.length) this.grow();
    const { rows } = this;
    rows.set(block.rows.subarray(start, end), first);
    for (let at = first + Column.series; at < this.end; at += ROW_WORDS) {
      const series = block.series[rows[at]!]!;
      rows[at] = this.indexById.get(series.id) ?? this.admit(series);
    }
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
    if (this.chargedKeys?.has(series) === false) {
      this.chargedKeys.add(series);
      this.ownKeys++;
    }
    this.indexById.set(series.id, this.series.length);
    return this.series.push(series) - 1;
  }

  private grow(): void {
    const larger = new Int32Array(Math.max(this.end + SPARE_WORDS, this.rows.length * 2));
    larger.set(this.rows);
    this.rows = larger;
  }
}
