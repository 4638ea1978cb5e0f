import { FloodWatch } from '../minutes/flood';
import { PendingMinutes, type SpillStore } from '../minutes/pending-minutes';
import type { RequestCounter } from '../minutes/request-counter';
import type { NormalTraffic } from '../normal/normal-traffic';
import { MINUTE } from '../time';
import { History } from '../windows/history';
import { shedSeries } from '../windows/shedding';
import { SLOWEST_LOOP } from '../windows/keep-priority';
import { type EngineSettings, seriesPerMinute } from './settings';

/** Handles are made again at little cost, so they go first, unless they are under this share of the cluster. */
const WORTHWHILE_HANDLES = 0.02;
/** Ids older than the slowest loop only serve to know a file sent twice. They go while they are over this share. */
const OLD_IDS_SHARE = 0.2;
/** Each round of shedding copies what stays, so it takes at least the first share. The second keeps the decline gradual. */
const SHED_SHARE = { least: 0.15, most: 0.4 };

/** What making room cost. With `seal-early`, nothing is freed yet: the waiting events are the largest part. */
export type Shed = 'nothing-left' | 'no-detail' | 'names' | 'names-that-matter' | 'seal-early';

/** The parts of a cluster that take memory, and the order in which they give way. */
export class ClusterMemory {
  readonly pending: PendingMinutes;
  readonly history: History;
  readonly floods: FloodWatch;

  constructor(
    cluster: string,
    settings: EngineSettings,
    private readonly counter: RequestCounter,
    normal: () => NormalTraffic,
  ) {
    this.floods = new FloodWatch(settings.horizonMinutes);
    this.pending = new PendingMinutes(cluster, seriesPerMinute(settings), this.floods);
    this.history = new History(settings.horizonMinutes, this.pending.series, normal);
  }

  get bytes(): number {
    return this.pending.bytes + this.history.bytes + this.counter.bytes;
  }

  spill(store: SpillStore): void {
    this.pending.spill(store);
    this.tidy();
  }

  /** Frees the series that nothing uses, if there are many. Returns whether it did. */
  tidy(): boolean {
    const isDue = this.pending.hasManyUnused(this.history.heldSeries);
    if (isDue) this.compact();
    return isDue;
  }

  /** Takes one step towards freeing `wantedBytes`. */
  shed(wantedBytes: number, sealedMinute: number, maySealEarly: boolean): Shed {
    const { pending, history, counter, bytes } = this;
    if (history.handles.releasableBytes > bytes * WORTHWHILE_HANDLES) {
      history.releaseHandles();
      return 'no-detail';
    }
    if (this.tidy()) return 'no-detail';

    const { size } = pending.series;
    const tableBytes = pending.series.bytes + history.store.bytes;
    const unheldBytes = size === 0 ? 0 : tableBytes * (1 - history.heldSeries / size);
    const waiting = maySealEarly && pending.rowBytes > 0 ? pending.rowBytes + unheldBytes : 0;
    const windows = history.heldSeries === 0 ? 0 : pending.series.bytes + history.bytes - unheldBytes;
    const largest = Math.max(waiting, windows, counter.bytes);
    if (largest === 0) return 'nothing-left';

    const hasOldIds = counter.oldestMinute < sealedMinute - SLOWEST_LOOP / MINUTE;
    if (largest === counter.bytes || (hasOldIds && counter.bytes > bytes * OLD_IDS_SHARE)) {
      counter.forgetBefore(counter.oldestMinute + 1);
      return 'no-detail';
    }
    if (largest === waiting) return 'seal-early';
    const share = Math.min(Math.max(wantedBytes / windows, SHED_SHARE.least), SHED_SHARE.most);
    const { hidesFaults } = shedSeries(history, share);
    this.compact();
    return hidesFaults ? 'names-that-matter' : 'names';
  }

  private compact(): void {
    const { pending, history } = this;
    history.store.fitTable();
    const numbers = pending.compact((series) => history.isHeld(series));
    history.moveTo(pending.series, numbers);
  }
}
