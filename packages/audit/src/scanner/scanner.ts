import { readFileSync } from 'node:fs';
import { DAY, receivedTime, ROW_WORDS } from '@loopwatch/core';
import { builtFile } from '../built';
import { CLUSTER_KEYS, ENVELOPE_KEYS, EVENT_KEYS, FOREIGN_KEYS } from '../envelopes/keys';

// Node's own types leave WebAssembly to the browser's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Exports };
};

type Address =
  | 'EXCERPT_ENDS'
  | 'EXCERPTS'
  | 'INPUT'
  | 'NOTES'
  | 'RECORD_ENDS'
  | 'ROWS'
  | 'STRIPPED'
  | 'STRIPPED_ENDS'
  | 'TEXT_BOUNDS'
  | 'TEXTS';

/** See assembly/index.ts. */
interface Exports extends Record<Address | 'INPUT_BYTES' | 'noteCount' | 'textCount', { value: number }> {
  memory: { buffer: ArrayBuffer };
  addKey(at: number, length: number, use: number): void;
  setNonce(nonce: number): void;
  setHashMask(mask: number): void;
  setStripping(isOn: boolean): void;
  setDecliningEnvelopes(isOn: boolean): void;
  forgetTexts(): void;
  forgetTextsIfFull(): void;
  scanLines(start: number, end: number): number;
  scanRecords(count: number): void;
  rowWords(): number;
  excerptBytes(): number;
}

const KeyUse = { envelope: 1, cluster: 2, decline: 3, event: 4 } as const;

/** The words of a note, which describes a record that is not simply one event. */
export const Note = { record: 0, rowsEnd: 1, outline: 2, start: 3, end: 4 } as const;
export const NOTE_WORDS = 5;
export const DECLINED = -1;

export interface ScannerOptions {
  readonly clusterField?: string;
  /** For when a plugin's decoder may read any key of an envelope: an outline has only some. */
  readonly declineEnvelopes?: boolean;
  /** Also write each event without its bodies. */
  readonly strip?: boolean;
  /** Narrows the hash of a text, to test collisions. */
  readonly hashMask?: number;
}

/** Plain data, so that it can cross threads. Its arrays are valid until the next scan. */
export interface Scan {
  readonly records: number;
  /** `Column.series` holds the number of a text. */
  readonly rows: Int32Array;
  readonly notes: Int32Array;
  /** What the `start` and `end` of a note point into. */
  readonly bytes: Uint8Array;
  /** The number of the first new text. Any that had this number or a higher one are forgotten. */
  readonly firstText: number;
  /** New text `n` runs from bound `n` to bound `n + 1`, less the first bound. */
  readonly textBounds: Int32Array;
  readonly texts: Uint8Array;
  /** See `Excerpts`. */
  readonly excerptEnds: Int32Array;
  readonly excerpts: Uint8Array;
  readonly nonce: number;
}

let compiled: object | undefined;

/** One instance of the WebAssembly scanner. */
export class Scanner {
  /** Where `scanLines` expects its lines. */
  readonly input: Buffer;
  private readonly wasm: Exports;
  private readonly memory: Buffer;
  private readonly nonce = 100_000_000 + Math.floor(Math.random() * 900_000_000);
  /** In the log's time, by days since 1970: the newest that was read, and the day that the texts date from. */
  private newestDay = 0;
  private textsDay = 0;

  constructor({ clusterField, declineEnvelopes = false, strip = false, hashMask = -1 }: ScannerOptions = {}) {
    compiled ??= new WebAssembly.Module(readFileSync(builtFile('scanner.wasm')));
    const wasm = (this.wasm = new WebAssembly.Instance(compiled).exports);
    this.memory = Buffer.from(wasm.memory.buffer);
    this.input = this.memory.subarray(wasm.INPUT.value, wasm.INPUT.value + wasm.INPUT_BYTES.value);
    wasm.setNonce(this.nonce);
    wasm.setHashMask(hashMask);
    wasm.setStripping(strip);
    wasm.setDecliningEnvelopes(declineEnvelopes);
    this.addKeys(ENVELOPE_KEYS, KeyUse.envelope);
    this.addKeys(
      clusterField === undefined ? CLUSTER_KEYS : [clusterField, ...clusterField.split('.')],
      KeyUse.cluster,
    );
    this.addKeys(FOREIGN_KEYS, KeyUse.decline);
    this.addKeys(EVENT_KEYS, KeyUse.event);
  }

  /** Scans whole lines in `input`, which start within 2 MiB of each other. The byte before `end` is a newline. */
  scanLines(start: number, end: number): Scan {
    const base = this.input.byteOffset;
    return this.scan(() => this.wasm.scanLines(base + start, base + end));
  }

  /** The records must fit in `input`, with a byte to spare after each. */
  scanRecords(records: readonly Uint8Array[]): Scan {
    const ends = this.words('RECORD_ENDS', 0, records.length);
    let at = this.input.byteOffset;
    records.forEach((record, index) => {
      this.memory.set(record, at);
      ends[index] = at += record.length;
      this.memory[at++] = 0;
    });
    return this.scan(() => (this.wasm.scanRecords(records.length), records.length));
  }

  /** With `strip`: what assembly/stripped.ts wrote of a row's event. */
  stripped(row: number): string {
    const endOf = (index: number) => this.memory.readInt32LE(this.wasm.STRIPPED_ENDS.value + index * 4);
    const base = this.wasm.STRIPPED.value;
    return this.memory.toString('utf8', base + (row === 0 ? 0 : endOf(row - 1)), base + endOf(row));
  }

  private scan(run: () => number): Scan {
    const { wasm } = this;
    this.forgetOldTexts();
    const firstText = wasm.textCount.value;
    const records = run();
    const rows = this.words('ROWS', 0, wasm.rowWords());
    if (rows.length > 0) this.noteTime(receivedTime(rows, 0));
    const textBounds = this.words('TEXT_BOUNDS', firstText, wasm.textCount.value - firstText + 1);
    return {
      records,
      rows,
      notes: this.words('NOTES', 0, wasm.noteCount.value * NOTE_WORDS),
      bytes: this.memory,
      firstText,
      textBounds,
      texts: this.memory.subarray(wasm.TEXTS.value + textBounds[0]!, wasm.TEXTS.value + textBounds.at(-1)!),
      excerptEnds: this.words('EXCERPT_ENDS', 0, wasm.rowWords() / ROW_WORDS),
      excerpts: this.memory.subarray(wasm.EXCERPTS.value, wasm.EXCERPTS.value + wasm.excerptBytes()),
      nonce: this.nonce,
    };
  }

  /** A small cluster would take months to fill the table, with the names of objects that are long gone. */
  private forgetOldTexts(): void {
    if (this.newestDay > this.textsDay) this.wasm.forgetTexts();
    else this.wasm.forgetTextsIfFull();
    this.textsDay = this.newestDay;
  }

  private noteTime(time: number): void {
    // An event that is dated next year must not end the forgetting until then.
    const day = Math.floor(Math.min(time, Date.now()) / DAY);
    this.textsDay ||= day;
    this.newestDay = Math.max(this.newestDay, day);
  }

  private words(region: Address, first: number, count: number): Int32Array {
    return new Int32Array(this.memory.buffer, this.wasm[region].value + first * 4, count);
  }

  private addKeys(keys: readonly string[], use: number): void {
    for (const key of keys)
      this.wasm.addKey(this.input.byteOffset, this.input.write(JSON.stringify(key)), use);
  }
}
