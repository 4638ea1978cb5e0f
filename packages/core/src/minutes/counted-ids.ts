import { Column, ROW_WORDS, Stage, STAGE_MASK } from '../requests/block';
import { shortId } from '../requests/row';
import { IdSet } from './id-set';
import type { MinuteTable } from './minute-table';

const Bytes = { minute: 150, idInSet: 48 };
/** An aggregated API's copy of a call that ends just before it counts as long may end just after. */
const NEARLY_LONG_MS = 60_000;

function mayEndLater(rows: Int32Array, row: number): boolean {
  return (
    (rows[row + Column.stage]! & STAGE_MASK) !== Stage.complete ||
    rows[row + Column.duration]! > NEARLY_LONG_MS
  );
}

function idsOf({ rows, end }: MinuteTable, onlyStarts: boolean, previous: IdSet | undefined): IdSet {
  let count = 0;
  for (let row = 0; row < end; row += ROW_WORDS) if (!onlyStarts || mayEndLater(rows, row)) count++;
  const ids = new IdSet(count, previous);
  for (let row = 0; row < end; row += ROW_WORDS)
    if (!onlyStarts || mayEndLater(rows, row)) ids.add(rows, row);
  return ids;
}

/** The events of one sealed minute. */
class MinuteIds {
  late: Set<number> | undefined;

  constructor(
    private readonly sealed = new IdSet(0),
    /** The requests of which only the arrival had been logged. */
    readonly withoutOutcome?: ReadonlySet<number>,
  ) {}

  get bytes(): number {
    const inSets = (this.late?.size ?? 0) + (this.withoutOutcome?.size ?? 0);
    return Bytes.minute + this.sealed.bytes + inSets * Bytes.idInSet;
  }

  has(rows: Int32Array, row: number): boolean {
    return this.sealed.has(rows, row) || this.late?.has(shortId(rows, row)) === true;
  }
}

/** Remembers what sealed minutes held, to know a resent event and the start of a watch that has ended. */
export class CountedIds {
  bytes = 0;
  private readonly minutes = new Map<number, MinuteIds>();
  private latest: IdSet | undefined;

  /** Where no event can come late, only the starts of calls need remembering. */
  constructor(private readonly onlyStarts: boolean) {}

  seal(minute: number, table: MinuteTable, withoutOutcome: ReadonlySet<number> | undefined): void {
    this.latest = idsOf(table, this.onlyStarts, this.latest);
    const ids = new MinuteIds(this.latest, withoutOutcome);
    this.minutes.set(minute, ids);
    this.bytes += ids.bytes;
  }

  has(minute: number, rows: Int32Array, row: number): boolean {
    return this.minutes.get(minute)?.has(rows, row) ?? false;
  }

  lacksOutcome(minute: number, rows: Int32Array, row: number): boolean {
    return this.minutes.get(minute)?.withoutOutcome?.has(shortId(rows, row)) ?? false;
  }

  addLate(minute: number, rows: Int32Array, row: number): void {
    let ids = this.minutes.get(minute);
    this.bytes -= ids?.bytes ?? 0;
    if (ids === undefined) this.minutes.set(minute, (ids = new MinuteIds()));
    (ids.late ??= new Set()).add(shortId(rows, row));
    this.bytes += ids.bytes;
  }

  forget(isGone: (minute: number) => boolean): void {
    this.minutes.forEach((ids, minute) => {
      if (!isGone(minute)) return;
      this.minutes.delete(minute);
      this.bytes -= ids.bytes;
    });
  }

  oldestMinute(): number {
    return Math.min(...this.minutes.keys());
  }
}
