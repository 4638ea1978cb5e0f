import { type Block, Column, ROW_WORDS } from '../requests/block';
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
  private readonly minutes = new Map<number, Minute>();
  private readonly inMemory = new Set<MinuteTable>();
  private spilledFoldedNames = false;

  constructor(
    private readonly cluster: string,
    private readonly seriesLimit: number,
  ) {}

  get bytes(): number {
    let total = 0;
    for (const table of this.inMemory) total += table.bytes;
    return total;
  }

  has(minute: number): boolean {
    return this.minutes.has(minute);
  }

  /** Oldest first. */
  list(): number[] {
    return [...this.minutes.keys()].sort((a, b) => a - b);
  }

  /** The table that takes this minute's new events. */
  open(minute: number): MinuteTable {
    let pending = this.minutes.get(minute);
    if (pending === undefined) this.minutes.set(minute, (pending = { table: undefined, spilled: [] }));
    if (pending.table === undefined) this.inMemory.add((pending.table = new MinuteTable(this.seriesLimit)));
    return pending.table;
  }

  /** All of a minute's events, spilled or not. */
  read(minute: number): MinuteTable {
    const { table, spilled } = this.minutes.get(minute)!;
    if (spilled.length === 0) return table!;
    const whole = new MinuteTable(this.seriesLimit);
    for (const load of spilled) addBlock(whole, load());
    if (table) addBlock(whole, this.blockOf(table));
    whole.foldedNames ||= this.spilledFoldedNames || (table?.foldedNames ?? false);
    return whole;
  }

  remove(minute: number): void {
    const table = this.minutes.get(minute)?.table;
    if (table) this.inMemory.delete(table);
    this.minutes.delete(minute);
  }

  spill(store: SpillStore): void {
    for (const pending of this.minutes.values()) {
      if (pending.table === undefined) continue;
      pending.spilled.push(store.put(this.blockOf(pending.table)));
      this.spilledFoldedNames ||= pending.table.foldedNames;
      pending.table = undefined;
    }
    this.inMemory.clear();
  }

  private blockOf({ series, rows, end }: MinuteTable): Block {
    return { cluster: this.cluster, series, rows: rows.subarray(0, end) };
  }
}

function addBlock(table: MinuteTable, { series, rows }: Block): void {
  for (let row = 0; row < rows.length; row += ROW_WORDS) {
    table.add(series[rows[row + Column.series]!]!, rows, row);
  }
}
