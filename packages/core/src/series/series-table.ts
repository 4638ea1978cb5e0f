import { FOLDED } from '../requests/identity';
import type { SeriesKey } from '../requests/series-key';
import { withRoom } from './columns';
import { mixHash } from './hash';
import { HashIndex, NONE } from './hash-index';
import { NameArena } from './name-arena';
import { Numbering } from './numbering';
import { type Call, type Caller, joinKey, newTableId, type SeriesPart, SplitSeries } from './split-series';

enum Field {
  hash = 0,
  caller = 1,
  call = 2,
  name = 3,
}
const RECORD_WORDS = 4;
const FIRST_SERIES = 32;
/** As measured on Node 20. A part's text is held twice for a caller, and three times for a call. */
const Bytes = { entry: 60, caller: 220, call: 600 };

/** Gives each of a cluster's series a number. It only grows: to free some, copy the rest into a `successor`. */
export class SeriesTable {
  readonly names = new NameArena();
  private readonly id = newTableId();
  private readonly callers = new Numbering<Caller>((one) =>
    this.charge(one, Bytes.caller + 2 * one.id.length),
  );
  private readonly calls = new Numbering<Call>((one) => this.charge(one, Bytes.call + 3 * one.id.length));
  private readonly index = new HashIndex((series) => this.hashOf(series));
  private readonly seriesByCall: number[] = [];
  private records = new Int32Array(FIRST_SERIES * RECORD_WORDS);

  /** `payer` stands for the cluster, whose tables follow one another. */
  constructor(private readonly payer = newTableId()) {}

  get size(): number {
    return this.index.size;
  }

  get bytes(): number {
    const { names, callers, calls, index, records } = this;
    return names.bytes + callers.bytes + calls.bytes + index.bytes + records.byteLength;
  }

  get callCount(): number {
    return this.calls.values.length;
  }

  successor(): SeriesTable {
    return new SeriesTable(this.payer);
  }

  /** It depends on the series alone, so it is the same in every table. */
  hashOf(series: number): number {
    return this.records[series * RECORD_WORDS + Field.hash]!;
  }

  callNumberOf(series: number): number {
    return this.records[series * RECORD_WORDS + Field.call]!;
  }

  /** The number in `names` of its namespace and name. */
  nameNumberOf(series: number): number {
    return this.records[series * RECORD_WORDS + Field.name]!;
  }

  callOf(series: number): Call {
    return this.calls.values[this.callNumberOf(series)]!;
  }

  callerOf(series: number): Caller {
    return this.callers.values[this.records[series * RECORD_WORDS + Field.caller]!]!;
  }

  namespaceOf(series: number): string {
    return this.names.namespaceOf(this.nameNumberOf(series));
  }

  nameOf(series: number): string {
    return this.names.nameOf(this.nameNumberOf(series));
  }

  hasName(series: number): boolean {
    return this.names.lengthOf(this.nameNumberOf(series)) > 0;
  }

  isFolded(series: number): boolean {
    return this.names.lengthOf(this.nameNumberOf(series)) === FOLDED.length && this.nameOf(series) === FOLDED;
  }

  countSeriesOf(call: Call): number {
    const number = call.numberedBy === this.id ? call.number : this.calls.find(call.id);
    return number === undefined ? 0 : this.seriesByCall[number]!;
  }

  /** Makes a new object each time. */
  keyOf(series: number): SeriesKey {
    return joinKey(
      this.callerOf(series),
      this.callOf(series).key,
      this.namespaceOf(series),
      this.nameOf(series),
    );
  }

  splitOf(series: number): SplitSeries {
    return new SplitSeries(
      this.callerOf(series),
      this.callOf(series),
      this.namespaceOf(series),
      this.nameOf(series),
    );
  }

  /** Whether the series still has the `number` that this table gave it. */
  knows(series: SplitSeries): boolean {
    return series.numberedBy === this.id;
  }

  /** A new series is added, or without `mayAdd` gives `NONE`. */
  numberOf(series: SplitSeries, mayAdd = true): number {
    if (this.knows(series)) return series.number;
    const name = this.names.numberOf(series.namespace, series.name, mayAdd);
    const number = name === NONE ? NONE : this.findOrAdd(series.caller, series.call, name, mayAdd);
    if (number === NONE) return NONE;
    series.numberedBy = this.id;
    return (series.number = number);
  }

  /** The number here of another table's series. */
  copy(source: SeriesTable, series: number): number {
    const name = this.names.copy(source.names, source.nameNumberOf(series));
    return this.findOrAdd(source.callerOf(series), source.callOf(series), name, true);
  }

  private findOrAdd(caller: Caller, call: Call, name: number, mayAdd: boolean): number {
    const { index } = this;
    const hash = mixHash(mixHash(this.names.hashOf(name), caller.hash), call.hash);
    let slot = index.firstSlot(hash);
    for (let series; (series = index.entryAt(slot)) !== NONE; slot = index.nextSlot(slot)) {
      if (this.hashOf(series) !== hash || this.nameNumberOf(series) !== name) continue;
      if (this.callOf(series).id === call.id && this.callerOf(series).id === caller.id) return series;
    }
    if (!mayAdd) return NONE;
    const record = index.size * RECORD_WORDS;
    const records = (this.records = withRoom(this.records, record + RECORD_WORDS));
    records[record + Field.hash] = hash;
    records[record + Field.caller] = this.numberOfPart(this.callers, caller);
    records[record + Field.call] = this.numberOfPart(this.calls, call);
    records[record + Field.name] = name;
    this.seriesByCall[call.number] = (this.seriesByCall[call.number] ?? 0) + 1;
    return index.add(slot);
  }

  private numberOfPart<Part extends SeriesPart>(parts: Numbering<Part>, part: Part): number {
    if (part.numberedBy !== this.id) part.number = parts.numberOf(part.id, part);
    part.numberedBy = this.id;
    return part.number;
  }

  /** The clusters of a fleet share most of their calls, and only one pays for each. */
  private charge(part: SeriesPart, bytes: number): number {
    part.paidBy ??= this.payer;
    return Bytes.entry + (part.paidBy === this.payer ? bytes : 0);
  }
}
