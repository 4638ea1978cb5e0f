import { remembered } from '../features/remembered';
import { FOLDED } from '../requests/identity';
import type { SeriesKey } from '../requests/series-key';
import { timeOf } from '../time';
import { type HourCall, hourCallOf, type HourRow, type HourTraffic } from './hour-record';

/** In one record. Clusters have hundreds of calls, and the largest thousands of rows. */
const MOST_CALLS = 5000;
const MOST_ROWS = 50_000;
const LONGEST_TEXT = 300;
/** As measured on Node 20. */
const Bytes = { call: 700, row: 110 };

type Row = Record<'requests' | 'bytes' | 'serverMs' | 'faultRequests', number>;

interface CallRows {
  readonly call: HourCall;
  readonly rows: Map<string, Row>;
}

/** What the hours of one record have used of the caps. */
export class Room {
  calls = 0;
  rows = 0;
  isFolded = false;

  get bytes(): number {
    return this.calls * Bytes.call + this.rows * Bytes.row;
  }
}

const cut = <Value>(value: Value) => (typeof value === 'string' ? value.slice(0, LONGEST_TEXT) : value);

/** Every hour and cluster has much the same calls. */
const namedCallOf = remembered((key: SeriesKey) => {
  const call = hourCallOf(key).map(cut) as unknown as HourCall;
  return { call, text: JSON.stringify(call) };
});

/** Over the cap, a call keeps its client, and over twice the cap only its outcome. Totals stay exact. */
function folded([account, , , , , , code]: HourCall, keepsAccount: boolean): HourCall {
  return [keepsAccount ? account : FOLDED, FOLDED, FOLDED, '', FOLDED, '', Math.floor(code / 100) * 100, 0];
}

function listedRow(place: string, { requests, bytes, serverMs, faultRequests }: Row, sample?: Row): HourRow {
  if (faultRequests === 0) return [place, requests, bytes, serverMs];
  const share = sample?.requests ? faultRequests / sample.requests : 0;
  const part = (whole = 0) => Math.round(whole * share);
  return [place, requests, bytes, serverMs, faultRequests, part(sample?.bytes), part(sample?.serverMs)];
}

/** The requests of one hour, by call and place, while they are being counted. */
export class HourCounts {
  private from = Infinity;
  private to = -Infinity;
  private readonly calls = new Map<string, CallRows>();
  /** Saves building a call's text for each request. */
  private readonly byKey = new Map<SeriesKey, CallRows>();

  constructor(
    readonly hour: number,
    private readonly room: Room,
  ) {}

  copy(room: Room): HourCounts {
    const copy = new HourCounts(this.hour, room);
    [copy.from, copy.to] = [this.from, this.to];
    this.calls.forEach(({ call, rows }, text) => {
      const copied = copy.addCall(call, text).rows;
      rows.forEach(({ requests, bytes, serverMs, faultRequests }, place) =>
        copied.set(place, { requests, bytes, serverMs, faultRequests }),
      );
      room.rows += rows.size;
    });
    return copy;
  }

  addTraffic({ from, to, calls }: HourTraffic): void {
    this.from = Math.min(this.from, from);
    this.to = Math.max(this.to, to);
    for (const [call, rows] of calls) {
      const text = JSON.stringify(call);
      const kept = (this.calls.get(text) ?? this.addCall(call, text)).rows;
      for (const [place, requests, bytes, serverMs, faultRequests = 0] of rows) {
        const row = kept.get(place) ?? this.addRow(kept, place);
        row.requests += requests;
        row.bytes += bytes;
        row.serverMs += serverMs;
        row.faultRequests += faultRequests;
      }
    }
  }

  /** Call before adding requests that came in this part of a minute. */
  within(minute: number, firstMicros: number, lastMicros: number): this {
    this.from = Math.min(this.from, timeOf(minute, firstMicros));
    this.to = Math.max(this.to, timeOf(minute, lastMicros));
    return this;
  }

  /** `key` need only be the call's. `place` is its namespace, or the path of a call with no resource. */
  add(key: SeriesKey, place: string, requests: number, bytes: number, serverMs: number): void {
    const row = this.rowOf(key, place);
    row.requests += requests;
    row.bytes += bytes;
    row.serverMs += serverMs;
  }

  addFaults(key: SeriesKey, place: string, requests: number): void {
    this.rowOf(key, place).faultRequests += requests;
  }

  /** A fault's request costs the mean of its row. Where it was counted in an earlier record, `latest` has the mean. */
  traffic(latest: HourCounts): HourTraffic {
    const calls: [HourCall, HourRow[]][] = [];
    this.calls.forEach(({ call, rows }, text) => {
      const listed: HourRow[] = [];
      rows.forEach((row, place) => {
        const sample = row.requests > 0 ? row : latest.calls.get(text)?.rows.get(place);
        listed.push(listedRow(place, row, sample));
      });
      calls.push([call, listed]);
    });
    return { hour: this.hour, from: Math.floor(this.from), to: Math.floor(this.to), calls };
  }

  get isEmpty(): boolean {
    return this.calls.size === 0;
  }

  private rowOf(key: SeriesKey, place: string): Row {
    const { rows } = this.byKey.get(key) ?? this.findCall(key);
    return rows.get(place) ?? this.findRow(rows, place);
  }

  private findCall(key: SeriesKey): CallRows {
    const { room } = this;
    let { call, text } = namedCallOf(key);
    if (room.calls >= MOST_CALLS && !this.calls.has(text)) {
      call = folded(call, room.calls < 2 * MOST_CALLS);
      text = JSON.stringify(call);
      room.isFolded = true;
    }
    const found = this.calls.get(text) ?? this.addCall(call, text);
    if (this.byKey.size >= 2 * MOST_CALLS) this.byKey.clear();
    this.byKey.set(key, found);
    return found;
  }

  private addCall(call: HourCall, text: string): CallRows {
    const added = { call, rows: new Map<string, Row>() };
    this.calls.set(text, added);
    this.room.calls++;
    return added;
  }

  private findRow(rows: Map<string, Row>, place: string): Row {
    const { room } = this;
    const kept = room.rows < MOST_ROWS && place.length <= LONGEST_TEXT ? place : FOLDED;
    if (kept !== place) room.isFolded = true;
    return rows.get(kept) ?? this.addRow(rows, kept);
  }

  private addRow(rows: Map<string, Row>, place: string): Row {
    const row = { requests: 0, bytes: 0, serverMs: 0, faultRequests: 0 };
    rows.set(place, row);
    this.room.rows++;
    return row;
  }
}
