import type { Block } from '../requests/block';
import type { NamedSeries } from '../requests/series-key';
import { MinuteTable } from './minute-table';

/** Somewhere outside memory to keep events until their minute is evaluated. */
export interface SpillStore {
  /** Keeps a block, and returns the function that reads it back. */
  put(block: Block): () => Block;
}

interface Minute {
  table: MinuteTable | undefined;
  readonly spilled: (() => Block)[];
}

/** The minutes of one cluster that have not been sealed. */
export class PendingMinutes {
  bytes = 0;
  private readonly minutes = new Map<number, Minute>();
  private chargedKeys = new WeakSet<NamedSeries>();
  private spilledFoldedNames = false;

  constructor(
    private readonly cluster: string,
    private readonly seriesLimit: number,
  ) {}

  /** Oldest first. */
  list(): number[] {
    return [...this.minutes.keys()].sort((a, b) => a - b);
  }

  /** Adds the rows of a block from `start` up to `end`, which all belong in `minute`. */
  add(minute: number, block: Block, start: number, end: number): void {
    let pending = this.minutes.get(minute);
    if (pending === undefined) this.minutes.set(minute, (pending = { table: undefined, spilled: [] }));
    this.bytes -= pending.table?.bytes ?? 0;
    pending.table ??= new MinuteTable(this.seriesLimit, this.chargedKeys);
    pending.table.add(block, start, end);
    this.bytes += pending.table.bytes;
  }

  /** All of a minute's events, spilled or not. */
  read(minute: number): MinuteTable {
    const { table, spilled } = this.minutes.get(minute)!;
    if (spilled.length === 0) return table!;
    const whole = new MinuteTable(this.seriesLimit);
    for (const load of spilled) whole.add(load());
    if (table) whole.add(this.blockOf(table));
    whole.foldedNames ||= this.spilledFoldedNames || (table?.foldedNames ?? false);
    return whole;
  }

  remove(minute: number): void {
    this.bytes -= this.minutes.get(minute)?.table?.bytes ?? 0;
    this.minutes.delete(minute);
  }

  spill(store: SpillStore): void {
    for (const pending of this.minutes.values()) {
      if (pending.table === undefined) continue;
      pending.spilled.push(store.put(this.blockOf(pending.table)));
      this.spilledFoldedNames ||= pending.table.foldedNames;
      pending.table = undefined;
    }
    this.bytes = 0;
    this.chargedKeys = new WeakSet();
  }

  private blockOf({ series, rows, end }: MinuteTable): Block {
    return { cluster: this.cluster, series, rows: rows.subarray(0, end) };
  }
}
