import type { HourRecorder } from '../hours/hour-recorder';
import type { MinuteTable } from '../minutes/minute-table';
import type { RequestSink } from '../minutes/request-counter';
import { Column, Stage, STAGE_MASK } from '../requests/block';
import { filedMinute, receivedTime, serverTime } from '../requests/row';
import { minuteOf } from '../time';
import type { History } from '../windows/history';
import { microsInto } from '../windows/timed-lists';
import { CallTally } from './call-tally';
import type { LatencyTotals } from './latency';
import { addRequests, markApproximate, type Totals } from './totals';

/** Folds the requests of one table into the windows, and remembers them for the totals. */
export class MinuteFold implements RequestSink {
  firstTime = Infinity;
  lastTime = -Infinity;
  private hasLateOutcome = false;
  private readonly byCall: (CallTally | undefined)[];
  /** In the order of their first requests, which arrival does not affect. */
  private readonly tallies: CallTally[] = [];

  /** Without a history, requests are only counted. */
  constructor(
    readonly table: MinuteTable,
    private readonly history: History | undefined,
    private readonly latency: LatencyTotals | undefined,
    private readonly hours?: HourRecorder,
  ) {
    this.byCall = new Array<CallTally | undefined>(table.series.callCount);
    history?.beginAdding();
  }

  request(row: number, time: number, bytes: number): void {
    const { history, table } = this;
    const { rows } = table;
    const series = table.seriesAt(row);
    const tally = this.byCall[table.series.callNumberOf(series)] ?? this.newTally(series);
    const minute = minuteOf(time) | 0;
    const micros = microsInto(minute, time) | 0;
    const isComplete = (rows[row + Column.stage]! & STAGE_MASK) === Stage.complete;
    if (isComplete) tally.histogram?.add(rows[row + Column.duration]!);
    const serverMs = isComplete && tally.histogram ? serverTime(rows, row) : 0;
    tally.add(series, minute, micros, bytes, serverMs);
    if (history && minute >= history.windows.firstMinute)
      history.add(series, rows, row, minute, micros, bytes, serverMs);
  }

  ended(row: number): void {
    const { rows } = this.table;
    this.history?.noteEnd(this.table.seriesAt(row), filedMinute(rows, row));
    this.history?.setDuration(this.table.seriesAt(row), receivedTime(rows, row), serverTime(rows, row));
  }

  lateOutcome(): void {
    this.hasLateOutcome = true;
  }

  finish(): void {
    for (const tally of this.tallies) {
      tally.flush();
      this.firstTime = Math.min(this.firstTime, tally.earliest);
      this.lastTime = Math.max(this.lastTime, tally.latest);
    }
  }

  addTo(totals: Totals): void {
    if (this.table.foldedNames || this.table.foldedFlood) markApproximate(totals, 'names-folded');
    if (this.hasLateOutcome) markApproximate(totals, 'late-events');
    for (const { call, requests, latest } of this.tallies) addRequests(totals, call.key, requests, latest);
  }

  private newTally(series: number): CallTally {
    const table = this.table.series;
    const histogram = this.latency?.histogramOf(table.callOf(series).key);
    const tally = new CallTally(table, series, histogram, this.history, this.hours);
    this.tallies.push(tally);
    return (this.byCall[table.callNumberOf(series)] = tally);
  }
}
