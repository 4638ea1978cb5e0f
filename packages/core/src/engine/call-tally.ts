import type { HourRecorder } from '../hours/hour-recorder';
import type { SeriesTable } from '../series/series-table';
import type { Call } from '../series/split-series';
import { timeOf } from '../time';
import type { History } from '../windows/history';
import type { Histogram } from './latency';

/**
 * One call's share of a table. Its requests are passed on to the hours and to its activity a run at a time:
 * those that follow one another in one minute and, for the hours, in one place.
 */
export class CallTally {
  readonly call: Call;
  /** These three are complete after `flush`. */
  requests = 0;
  earliest = Infinity;
  latest = -Infinity;

  private minute = 0;
  private inMinute = 0;
  private firstMicros = 0;
  private lastMicros = 0;

  private place = 0;
  private inPlace = 0;
  private bytes = 0;
  private serverMs = 0;

  constructor(
    private readonly table: SeriesTable,
    /** One of the series of the run in hand. */
    private series: number,
    readonly histogram: Histogram | undefined,
    private readonly history: History | undefined,
    private readonly hours: HourRecorder | undefined,
  ) {
    this.call = table.callOf(series);
  }

  add(series: number, minute: number, micros: number, bytes: number, serverMs: number): void {
    if (minute !== this.minute) this.flush();
    if (this.inMinute === 0 || micros < this.firstMicros) this.firstMicros = micros;
    if (this.inMinute === 0 || micros > this.lastMicros) this.lastMicros = micros;
    this.minute = minute;
    if (series !== this.series || this.inMinute === 0) this.moveTo(series);
    this.inMinute++;
    this.inPlace++;
    this.bytes += bytes;
    this.serverMs += serverMs;
  }

  flush(): void {
    const { minute, inMinute, firstMicros, lastMicros } = this;
    if (inMinute === 0) return;
    this.flushPlace();
    this.history?.addToGroups(this.series, minute, firstMicros, lastMicros, inMinute);
    this.requests += inMinute;
    this.earliest = Math.min(this.earliest, timeOf(minute, firstMicros));
    this.latest = Math.max(this.latest, timeOf(minute, lastMicros));
    this.inMinute = 0;
  }

  private moveTo(series: number): void {
    const name = this.table.nameNumberOf(series);
    const place = this.call.key.resource === '' ? name : this.table.names.namespaceNumberOf(name);
    if (place !== this.place) this.flushPlace();
    this.place = place;
    this.series = series;
  }

  private flushPlace(): void {
    const { table, series, minute, call } = this;
    if (this.inPlace === 0) return;
    const place = call.key.resource === '' ? table.nameOf(series) : table.namespaceOf(series);
    this.hours
      ?.countsAt(timeOf(minute, 0))
      ?.within(minute, this.firstMicros, this.lastMicros)
      .add(call.key, place, this.inPlace, this.bytes, this.serverMs);
    this.inPlace = this.bytes = this.serverMs = 0;
  }
}
