import { type Block, ROW_WORDS } from '../requests/block';
import { NONE } from '../series/hash-index';
import { SeriesTable } from '../series/series-table';
import type { FloodWatch } from './flood';
import { MinuteTable, type NameLimits } from './minute-table';

/** Copying the table pays once this share of it is sure to be unused. */
const UNUSED_SHARE = 0.25;
const FEW_SERIES = 256;
/** A minute is usually about as full as the one before, and one row too many would have it copied. */
const HEADROOM = 1.1;

/** Somewhere outside memory to keep events until their minute is evaluated. */
export interface SpillStore {
  /** Keeps a block, and returns the function that reads it back. */
  put(block: Block): () => Block;
}

interface Minute {
  table: MinuteTable | undefined;
  readonly spilled: (() => Block)[];
}

/** The minutes of one cluster that have not been sealed, and the table that numbers the cluster's series. */
export class PendingMinutes {
  series = new SeriesTable();
  /** What the events take, without their series. */
  rowBytes = 0;
  eventCount = 0;
  private readonly minutes = new Map<number, Minute>();
  private readonly limits: NameLimits;
  private readonly spilled = { foldedNames: false, foldedFlood: false };

  constructor(
    private readonly cluster: string,
    newSeries: number,
    floods?: FloodWatch,
  ) {
    this.limits = { newSeries, floods };
  }

  get bytes(): number {
    return this.rowBytes + this.series.bytes;
  }

  /** Oldest first. */
  list(): number[] {
    return [...this.minutes.keys()].sort((a, b) => a - b);
  }

  newTable(expectedWords = 0): MinuteTable {
    return new MinuteTable(this.series, this.limits, expectedWords);
  }

  /** Adds the rows of a block from `start` up to `end`, which all belong in `minute`. */
  add(minute: number, block: Block, start: number, end: number): void {
    let pending = this.minutes.get(minute);
    if (pending === undefined) this.minutes.set(minute, (pending = { table: undefined, spilled: [] }));
    this.rowBytes -= pending.table?.bytes ?? 0;
    pending.table ??= this.newTable(Math.ceil((this.minutes.get(minute - 1)?.table?.end ?? 0) * HEADROOM));
    pending.table.add(block, start, end);
    this.rowBytes += pending.table.bytes;
    this.eventCount += (end - start) / ROW_WORDS;
  }

  /** All of a minute's events, spilled or not. */
  read(minute: number): MinuteTable {
    const pending = this.minutes.get(minute)!;
    for (const load of pending.spilled.splice(0)) {
      const block = load();
      this.add(minute, block, 0, block.rows.length);
      pending.table!.foldedNames ||= this.spilled.foldedNames;
      pending.table!.foldedFlood ||= this.spilled.foldedFlood;
    }
    return pending.table!;
  }

  /** Frees the room that one of its tables holds for more events. */
  trim(table: MinuteTable): void {
    this.rowBytes -= table.bytes;
    if (table.end < table.rows.length) table.rows = table.rows.slice(0, table.end);
    this.rowBytes += table.bytes;
  }

  remove(minute: number): void {
    const table = this.minutes.get(minute)?.table;
    this.rowBytes -= table?.bytes ?? 0;
    this.eventCount -= (table?.end ?? 0) / ROW_WORDS;
    this.minutes.delete(minute);
  }

  spill(store: SpillStore): void {
    for (const pending of this.minutes.values()) {
      if (pending.table === undefined) continue;
      pending.spilled.push(store.put(pending.table.intoBlock(this.cluster)));
      this.spilled.foldedNames ||= pending.table.foldedNames;
      this.spilled.foldedFlood ||= pending.table.foldedFlood;
      pending.table = undefined;
    }
    this.rowBytes = this.eventCount = 0;
  }

  /** Whether `compact` is worth its time, given how many series are in use elsewhere. */
  hasManyUnused(heldSeries: number): boolean {
    const { size } = this.series;
    return size - heldSeries - this.eventCount > Math.max(size * UNUSED_SHARE, FEW_SERIES);
  }

  /** For an owner that holds no series of its own: frees the unused if there are many, and says whether it did. */
  tidy(): boolean {
    const isDue = this.hasManyUnused(0);
    if (isDue) this.compact(() => false);
    return isDue;
  }

  /** Replaces the table with one of the series that are held or have events here. Returns their new numbers. */
  compact(isHeld: (series: number) => boolean): Int32Array {
    const old = this.series;
    const series = (this.series = old.successor());
    const numbers = new Int32Array(old.size).fill(NONE);
    const keep = (one: number) =>
      numbers[one] === NONE ? (numbers[one] = series.copy(old, one)) : numbers[one]!;
    for (let one = 0; one < old.size; one++) if (isHeld(one)) keep(one);
    for (const { table } of this.minutes.values()) table?.moveTo(series, keep);
    return numbers;
  }
}
