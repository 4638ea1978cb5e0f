import { KEY_BYTES } from '../minutes/minute-table';
import type { SpillStore } from '../minutes/pending-minutes';
import type { Block } from '../requests/block';
import { budgetBytes, type EngineSettings } from './settings';

/** Waiting events get half of the budget. The windows of the cluster being evaluated get the rest. */
const WAITING_SHARE = 0.5;
/** Adding up every cluster's memory is worth it only after this share of the limit has arrived. */
const CHECK_EVERY_SHARE = 1 / 8;

interface Holder {
  readonly bytes: number;
  spill(store: SpillStore): void;
}

/** Watches how much the clusters hold while a log is read, and spills it when that is too much. */
export class SpillWatch {
  private readonly limit: number;
  private unchecked = 0;

  constructor(
    settings: EngineSettings,
    private readonly store: SpillStore | undefined,
  ) {
    this.limit = budgetBytes(settings) * WAITING_SHARE;
  }

  afterAdding(block: Block, clusters: ReadonlyMap<string, Holder>): void {
    this.unchecked += block.rows.byteLength + block.series.length * KEY_BYTES;
    if (this.store === undefined || this.unchecked < this.limit * CHECK_EVERY_SHARE) return;
    this.unchecked = 0;
    const holders = [...clusters.values()];
    if (holders.reduce((sum, { bytes }) => sum + bytes, 0) <= this.limit) return;
    for (const holder of holders) holder.spill(this.store);
  }
}
