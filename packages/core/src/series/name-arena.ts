import { withRoom } from './columns';
import { hashCharacter, hashText, mixHash } from './hash';
import { HashIndex, NONE } from './hash-index';
import { Numbering } from './numbering';

enum Field {
  hash = 0,
  namespace = 1,
  start = 2,
  length = 3,
}
const RECORD_WORDS = 4;
const FIRST_NAMES = 32;
const NAMESPACE_BYTES = 80;
const LAST_ASCII = 0x7f;
const QUOTE = 0x22;
const NOT_ASCII = /[\u0080-\uffff]/g;

/** A name as ASCII. Few names need the escapes of JSON, and only those begin with a quote. */
function escaped(name: string): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(name).replace(NOT_ASCII, escape);
}

const asBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Numbers each distinct pair of a namespace and a name. Names lie end to end in one array, not on the heap. */
export class NameArena {
  private readonly namespaces = new Numbering<string>((namespace) => NAMESPACE_BYTES + namespace.length);
  private readonly index = new HashIndex((name) => this.hashOf(name));
  private records = new Int32Array(FIRST_NAMES * RECORD_WORDS);
  private text = new Uint8Array();
  private textBuffer = asBuffer(this.text);
  private textLength = 0;

  get size(): number {
    return this.index.size;
  }

  get bytes(): number {
    return this.namespaces.bytes + this.index.bytes + this.records.byteLength + this.text.length;
  }

  /** It depends on the text alone, so it is the same in every arena. */
  hashOf(name: number): number {
    return this.records[name * RECORD_WORDS + Field.hash]!;
  }

  namespaceNumberOf(name: number): number {
    return this.records[name * RECORD_WORDS + Field.namespace]!;
  }

  namespaceOf(name: number): string {
    return this.namespaces.values[this.namespaceNumberOf(name)]!;
  }

  lengthOf(name: number): number {
    return this.records[name * RECORD_WORDS + Field.length]!;
  }

  nameOf(name: number): string {
    const start = this.records[name * RECORD_WORDS + Field.start]!;
    const length = this.lengthOf(name);
    if (length === 0) return '';
    const ascii = this.textBuffer.toString('latin1', start, start + length);
    return ascii.startsWith('"') ? (JSON.parse(ascii) as string) : ascii;
  }

  /** A new name is added, or without `mayAdd` gives `NONE`. */
  numberOf(namespace: string, name: string, mayAdd: boolean): number {
    const isQuoted = name.length > 0 && name.charCodeAt(0) === QUOTE;
    return this.numberOfAscii(namespace, isQuoted ? escaped(name) : name, mayAdd);
  }

  /** The number here of another arena's name. */
  copy(source: NameArena, name: number): number {
    const record = name * RECORD_WORDS;
    const from = source.records[record + Field.start]!;
    const length = source.records[record + Field.length]!;
    const text = this.textWithRoom(length);
    const start = this.textLength;
    for (let index = 0; index < length; index++) text[start + index] = source.text[from + index]!;
    return this.findOrKeep(source.hashOf(name), source.namespaceOf(name), length, true);
  }

  /** Copies, checks and hashes in one pass, and starts again for the rare name that proves not to be ASCII. */
  private numberOfAscii(namespace: string, name: string, mayAdd: boolean): number {
    const { length } = name;
    const text = this.textWithRoom(length);
    const start = this.textLength;
    let hash = hashText(namespace);
    for (let index = 0; index < length; index++) {
      const code = name.charCodeAt(index);
      if (code > LAST_ASCII) return this.numberOfAscii(namespace, escaped(name), mayAdd);
      text[start + index] = code;
      hash = hashCharacter(hash, code);
    }
    return this.findOrKeep(mixHash(hash, length), namespace, length, mayAdd);
  }

  private textWithRoom(length: number): Uint8Array {
    if (this.textLength + length > this.text.length) {
      this.text = withRoom(this.text, this.textLength + Math.max(length, FIRST_NAMES * 16));
      this.textBuffer = asBuffer(this.text);
    }
    return this.text;
  }

  /** The name has just been written after the end of the text. It stays there if it is new. */
  private findOrKeep(hash: number, namespace: string, length: number, mayAdd: boolean): number {
    const { index } = this;
    let slot = index.firstSlot(hash);
    for (let name; (name = index.entryAt(slot)) !== NONE; slot = index.nextSlot(slot)) {
      if (
        this.hashOf(name) === hash &&
        this.isJustWritten(name, length) &&
        this.namespaceOf(name) === namespace
      )
        return name;
    }
    if (!mayAdd) return NONE;
    const record = index.size * RECORD_WORDS;
    const records = (this.records = withRoom(this.records, record + RECORD_WORDS));
    records[record + Field.hash] = hash;
    records[record + Field.namespace] = this.namespaces.numberOf(namespace, namespace);
    records[record + Field.start] = this.textLength;
    records[record + Field.length] = length;
    this.textLength += length;
    return index.add(slot);
  }

  private isJustWritten(name: number, length: number): boolean {
    const { records, text, textLength } = this;
    if (this.lengthOf(name) !== length) return false;
    const start = records[name * RECORD_WORDS + Field.start]!;
    for (let index = 0; index < length; index++) {
      if (text[start + index] !== text[textLength + index]) return false;
    }
    return true;
  }
}
