import type { MinuteTable } from '../minutes/minute-table';
import type { RequestSink } from '../minutes/request-counter';
import { Column } from '../requests/block';
import { receivedTime } from '../requests/row';
import type { History } from '../windows/history';
import type { SeriesCounter } from '../windows/series-counter';
import { addRequests, markApproximate, type Totals } from './totals';

/** Folds the requests of one table into the windows, and remembers them for the totals. */
export class MinuteFold implements RequestSink {
  // All three are indexed like the table's series.
  private readonly counters: (SeriesCounter | undefined)[];
  private readonly requests: Int32Array;
  private readonly latest: Float64Array;
  firstTime = Infinity;
  lastTime = -Infinity;

  /** Without a history, requests are only counted. */
  constructor(
    private readonly table: MinuteTable,
    private readonly history: History | undefined,
  ) {
    this.counters = new Array<SeriesCounter | undefined>(table.series.length);
    this.requests = new Int32Array(table.series.length);
    this.latest = new Float64Array(table.series.length);
  }

  request(row: number, time: number, bytes: number): void {
    const { history, table } = this;
    const index = table.rows[row + Column.series]!;
    this.requests[index]!++;
    if (time > this.latest[index]!) this.latest[index] = time;
    if (time < this.firstTime) this.firstTime = time;
    if (time > this.lastTime) this.lastTime = time;
    if (history === undefined || time < history.horizon.start) return;
    const series = (this.counters[index] ??= history.open(table.series[index]!));
    history.add(series, table.rows, row, time, bytes);
  }

  ended(row: number): void {
    const { history, table } = this;
    const series = history?.find(table.seriesAt(row));
    if (series === undefined) return;
    history!.willChange(series);
    series.setDuration(receivedTime(table.rows, row), table.rows[row + Column.duration]!);
  }

  /** Lists the series that got requests for the detectors, in an order that arrival does not affect. */
  markChanged(): void {
    const changed = this.counters.filter((series) => series !== undefined);
    changed.sort((a, b) => a.lastSeen - b.lastSeen || (a.id < b.id ? -1 : 1));
    for (const series of changed) this.history!.markChanged(series);
  }

  addTo(totals: Totals): void {
    this.table.series.forEach(({ key }, index) => {
      if (this.requests[index]! > 0) addRequests(totals, key, this.requests[index]!, this.latest[index]!);
    });
    if (this.table.foldedNames) markApproximate(totals, 'names-folded');
  }
}
