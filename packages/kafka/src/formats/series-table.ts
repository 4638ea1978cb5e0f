// The series of a block. They share callers, calls and namespaces, so each of those is stored once.
import {
  callerFromId,
  callFromId,
  newTableId,
  type Note,
  Numbering,
  type SeriesPart,
  SplitSeries,
} from '@loopwatch/core';
import { WordReader, WordWriter } from './words';

/** Three varints. */
const LONGEST_SERIES_BYTES = 15;
/** In UTF-8. JSON's escapes are longer, but deflate takes back what they add. */
const LONGEST_CHARACTER_BYTES = 3;
const QUOTES_AND_COMMA = 3;
/** With its comma, and the brackets if it is a stream's first. */
const LONGEST_MINUTE_BYTES = 17;

/** The log streams that a block's events came from, each with the minutes that it has there. */
export type Streams = readonly (readonly [name: string, minutes: readonly number[]])[];

interface Texts {
  readonly callers: readonly string[];
  readonly calls: readonly string[];
  readonly namespaces: readonly string[];
  readonly names: readonly string[];
  readonly notes?: readonly Note[];
  readonly streams?: Streams;
}

export interface PackedSeries {
  /** JSON. */
  readonly texts: Buffer;
  readonly series: Buffer;
}

const mostBytesOf = (text: string) => text.length * LONGEST_CHARACTER_BYTES + QUOTES_AND_COMMA;

export class SeriesTable {
  readonly series: SplitSeries[] = [];
  /** Without the namespaces, which count their own. */
  private bytes = 0;
  /** A series or a part that has lost this mark, or comes as a second object, is only stored twice. */
  private readonly id = newTableId();
  private readonly callers: string[] = [];
  private readonly calls: string[] = [];
  private readonly namespaces = new Numbering<string>(mostBytesOf);
  private readonly partNumbers: number[] = [];
  private readonly notes: Note[] = [];
  private readonly streams = new Map<string, Set<number>>();

  /** The most that it can take in a block. */
  get mostBytes(): number {
    return this.bytes + this.namespaces.bytes;
  }

  /** Adds the series if it is new. */
  indexOf(series: SplitSeries): number {
    if (series.numberedBy === this.id) return series.number;
    const { caller, call, namespace, name } = series;
    this.partNumbers.push(
      this.numberOfPart(this.callers, caller),
      this.numberOfPart(this.calls, call),
      this.namespaces.numberOf(namespace, namespace),
    );
    this.bytes += LONGEST_SERIES_BYTES + mostBytesOf(name);
    series.numberedBy = this.id;
    return (series.number = this.series.push(series) - 1);
  }

  addNote(note: Note): void {
    this.notes.push(note);
    this.bytes += mostBytesOf(JSON.stringify(note));
  }

  noteStream(name: string, minute: number): void {
    const minutes = this.streams.get(name) ?? new Set();
    if (minutes.has(minute)) return;
    this.bytes += LONGEST_MINUTE_BYTES + (minutes.size === 0 ? mostBytesOf(name) : 0);
    this.streams.set(name, minutes.add(minute));
  }

  pack(): PackedSeries {
    const streams: Streams = Array.from(this.streams, ([name, minutes]) => [name, [...minutes]]);
    const texts: Texts = {
      callers: this.callers,
      calls: this.calls,
      namespaces: this.namespaces.values,
      names: this.series.map(({ name }) => name),
      ...(this.notes.length > 0 && { notes: this.notes }),
      ...(streams.length > 0 && { streams }),
    };
    const writer = new WordWriter(this.series.length * LONGEST_SERIES_BYTES);
    for (const number of this.partNumbers) writer.varint(number);
    return { texts: Buffer.from(JSON.stringify(texts)), series: writer.written };
  }

  private numberOfPart(ids: string[], part: SeriesPart): number {
    if (part.numberedBy === this.id) return part.number;
    this.bytes += mostBytesOf(part.id);
    part.numberedBy = this.id;
    return (part.number = ids.push(part.id) - 1);
  }
}

export function unpackSeries(
  packed: PackedSeries,
): { series: SplitSeries[] } & Pick<Texts, 'notes' | 'streams'> {
  const texts = JSON.parse(packed.texts.toString()) as Texts;
  const callers = texts.callers.map(callerFromId);
  const calls = texts.calls.map(callFromId);
  const reader = new WordReader(packed.series);
  const series = texts.names.map((name) => {
    const caller = callers[reader.varint()]!;
    const call = calls[reader.varint()]!;
    return new SplitSeries(caller, call, texts.namespaces[reader.varint()]!, name);
  });
  return { series, notes: texts.notes, streams: texts.streams };
}
