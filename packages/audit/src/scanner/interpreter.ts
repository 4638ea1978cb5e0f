import { Column, ROW_WORDS } from '@loopwatch/core';
import { UNNAMED, type Contents, type Naming, type Unwrapper } from '../envelopes/unwrap';
import { asText } from '../json';
import type { Body } from '../notes/aside';
import { readRecord } from '../reader/reference';
import { Excerpts } from './excerpts';
import { DECLINED, Note, NOTE_WORDS, type Scan } from './scanner';
import { Part, type Signature } from './signature';

/** A stand-in's number is the nonce and then six digits that count the record's rows. */
const ROWS_PER_NONCE = 1_000_000;
const OUTLINE_MARK = 0x20;
/** It is followed by the numbers of a signature's caller, call, namespace and reason, and then by its name as JSON. */
const SIGNATURE_MARK = 1;
const NAME_OFFSET = 17;
const NO_PART = 2 ** 31 - 1;
const [QUOTE, BACKSLASH] = [0x22, 0x5c];

/** Is told of everything in a scan, in order. `Meaning` is whatever it makes of a signature. */
export interface Sink<Meaning> extends Contents {
  /** Set before each call: the index, within the scan, of the record that the call is about. */
  record: number;
  row(rows: Int32Array, row: number, meaning: Meaning, naming: Naming, body: Body | undefined): void;
  /** The rows that it was given are about to be overwritten. */
  copyRows?(): void;
}

interface Step {
  /** Counted from the record's first; undefined for an entry that is skipped. */
  readonly row?: number;
  readonly naming: Naming;
}

/** An envelope's text, until it proves to hold only stand-ins and entries to skip. From then on, those. */
type Outline = string | readonly Step[];

/** The text of a JSON value. Nearly every name is a string with no escape, which needs no parsing. */
function textOf(bytes: Buffer, start: number, end: number): string {
  let isPlain = bytes[start] === QUOTE;
  for (let at = start; isPlain && at < end; at++) isPlain = bytes[at] !== BACKSLASH;
  return isPlain
    ? bytes.toString('utf8', start + 1, end - 1)
    : asText(JSON.parse(bytes.toString('utf8', start, end)));
}

/** Follows one scanner: remembers what its texts mean, and hands what it declined to the reference reader. */
export class Interpreter<Meaning> {
  private readonly texts: (Meaning | Outline | Part)[] = [];
  private excerpts = new Excerpts(new Int32Array(), new Uint8Array());

  constructor(
    private readonly unwrapper: Unwrapper,
    private readonly meaningOf: (signature: Signature) => Meaning,
  ) {}

  /** Must see each of the scanner's scans, in order. Returns how many records needed the reference reader. */
  interpret(scan: Scan, sink: Sink<Meaning>): number {
    this.learnTexts(scan);
    this.excerpts = new Excerpts(scan.excerptEnds, scan.excerpts);
    const { rows, notes } = scan;
    let declined = 0;
    let row = 0;
    for (let note = 0; note < notes.length; note += NOTE_WORDS) {
      const record = notes[note + Note.record]!;
      const outline = notes[note + Note.outline]!;
      row = this.passPlainRows(rows, row, record, sink);
      sink.record = record;
      if (outline === DECLINED) {
        readRecord(
          scan.bytes.subarray(notes[note + Note.start], notes[note + Note.end]),
          this.unwrapper,
          sink,
        );
      }
      if (outline === DECLINED || !this.passOutline(scan, outline, row, sink)) declined++;
      row = notes[note + Note.rowsEnd]!;
    }
    this.passPlainRows(rows, row, scan.records, sink);
    sink.copyRows?.();
    return declined;
  }

  private learnTexts({ firstText, textBounds, texts }: Scan): void {
    const bytes = Buffer.from(texts.buffer, texts.byteOffset, texts.length);
    const words = new DataView(texts.buffer, texts.byteOffset, texts.length);
    this.texts.length = firstText;
    for (let index = 1; index < textBounds.length; index++) {
      const start = textBounds[index - 1]! - textBounds[0]!;
      const end = textBounds[index]! - textBounds[0]!;
      if (bytes[start] === SIGNATURE_MARK) {
        this.texts.push(this.meaningOf(this.signatureAt(bytes, words, start, end)));
      } else {
        const text = bytes.toString('utf8', start, end);
        this.texts.push(bytes[start] === OUTLINE_MARK ? text : new Part(text));
      }
    }
  }

  private signatureAt(bytes: Buffer, words: DataView, start: number, end: number): Signature {
    const reason = words.getInt32(start + 13, true);
    return {
      caller: this.texts[words.getInt32(start + 1, true)] as Part,
      call: this.texts[words.getInt32(start + 5, true)] as Part,
      namespace: this.texts[words.getInt32(start + 9, true)] as Part,
      reason: reason === NO_PART ? undefined : (this.texts[reason] as Part),
      name: textOf(bytes, start + NAME_OFFSET, end),
    };
  }

  private passRow(rows: Int32Array, row: number, naming: Naming, sink: Sink<Meaning>): void {
    const meaning = this.texts[rows[row * ROW_WORDS + Column.series]!] as Meaning;
    sink.row(rows, row, meaning, naming, this.excerpts.of(row));
  }

  private passPlainRows(rows: Int32Array, row: number, untilRecord: number, sink: Sink<Meaning>): number {
    for (; row * ROW_WORDS < rows.length; row++) {
      const record = rows[row * ROW_WORDS + Column.record]!;
      if (record >= untilRecord) break;
      sink.record = record;
      this.passRow(rows, row, UNNAMED, sink);
    }
    return row;
  }

  /** False if part of the record needed the reference reader. */
  private passOutline({ rows, nonce }: Scan, number: number, firstRow: number, sink: Sink<Meaning>): boolean {
    const outline = this.texts[number] as Outline;
    if (typeof outline !== 'string') {
      for (const { row, naming } of outline) {
        if (row === undefined) sink.skip();
        else this.passRow(rows, firstRow + row, naming, sink);
      }
      return true;
    }
    const steps: Step[] = [];
    let isComplete = true;
    this.unwrapper.unwrap(JSON.parse(outline), {
      event: (event, naming) => {
        const row = typeof event.auditID === 'number' ? event.auditID - nonce * ROWS_PER_NONCE : -1;
        if (row >= 0 && row < ROWS_PER_NONCE) {
          steps.push({ row, naming });
          this.passRow(rows, firstRow + row, naming, sink);
        } else {
          isComplete = false;
          sink.event(event, naming);
        }
      },
      skip() {
        steps.push({ naming: UNNAMED });
        sink.skip();
      },
      reject(reason) {
        isComplete = false;
        sink.reject(reason);
      },
    });
    if (isComplete) this.texts[number] = steps;
    return isComplete;
  }
}
