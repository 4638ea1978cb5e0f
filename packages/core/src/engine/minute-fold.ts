import type { MinuteTable } from '../minutes/minute-table';
import type { RequestSink } from '../minutes/request-counter';
import { Column } from '../requests/block';
import { receivedTime } from '../requests/row';
import type { NamedSeries } from '../requests/series-key';
import { minuteOf } from '../time';
import type { History } from '../windows/history';
import type { SeriesCounter } from '../windows/series-counter';
import { addRequests, markApproximate, type Totals } from './totals';

/** One series' share of a table. */
interface Tally {
  readonly named: NamedSeries;
  series: SeriesCounter | undefined;
  requests: number;
  latest: number;
  /** The requests of one minute that have yet to go into a window. */
  uncounted: number;
  firstUncounted: number;
  lastUncounted: number;
}

/** Folds the requests of one table into the windows, and remembers them for the totals. */
export class MinuteFold implements RequestSink {
  firstTime = Infinity;
  lastTime = -Infinity;
  /** Indexed like the table's series. */
  private readonly talliesByIndex: (Tally | undefined)[];
  /** In the order of their first requests, which arrival does not affect. */
  private readonly tallies: Tally[] = [];

  /** Without a history, requests are only counted. */
  constructor(
    private readonly table: MinuteTable,
    private readonly history: History | undefined,
  ) {
    this.talliesByIndex = new Array<Tally | undefined>(table.series.length);
  }

  request(row: number, time: number, bytes: number): void {
    const { history, table } = this;
    const tally = (this.talliesByIndex[table.rows[row + Column.series]!] ??= this.newTally(row, time));
    tally.requests++;
    if (time > tally.latest) tally.latest = time;
    if (history === undefined || time < history.horizon.start) return;

    (tally.series ??= history.open(tally.named)).sample(table.rows, row, time, bytes);
    const continuesWindow = time >= tally.lastUncounted && minuteOf(time) === minuteOf(tally.firstUncounted);
    if (!continuesWindow) this.countInWindows(tally);
    if (tally.uncounted++ === 0) tally.firstUncounted = time;
    tally.lastUncounted = time;
  }

  ended(row: number): void {
    const { history, table } = this;
    const series = history?.find(table.seriesAt(row));
    if (series === undefined) return;
    history!.willChange(series);
    series.setDuration(receivedTime(table.rows, row), table.rows[row + Column.duration]!);
  }

  /** Call after the last request. */
  finish(): this {
    for (const tally of this.tallies) {
      this.countInWindows(tally);
      this.lastTime = Math.max(this.lastTime, tally.latest);
    }
    return this;
  }

  /** Lists the series that got requests, for the detectors. */
  markChanged(): void {
    for (const { series } of this.tallies) if (series) this.history!.markChanged(series);
  }

  addTo(totals: Totals): void {
    for (const { named, requests, latest } of this.tallies) addRequests(totals, named.key, requests, latest);
    if (this.table.foldedNames) markApproximate(totals, 'names-folded');
  }

  private newTally(row: number, time: number): Tally {
    const named = this.table.seriesAt(row);
    const tally = {
      named,
      series: undefined,
      requests: 0,
      latest: time,
      uncounted: 0,
      firstUncounted: time,
      lastUncounted: time,
    };
    this.tallies.push(tally);
    this.firstTime = Math.min(this.firstTime, time);
    return tally;
  }

  private countInWindows(tally: Tally): void {
    if (tally.uncounted === 0) return;
    this.history!.count(tally.series!, tally.firstUncounted, tally.lastUncounted, tally.uncounted);
    tally.uncounted = 0;
  }
}
