import { LIMITS, MIB } from '../limits';

const [TAB, NEWLINE, RETURN, SPACE, QUOTE, COMMA, COLON, OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN, CLOSE] =
  Buffer.from('\t\n\r ",:[\\]{}');
/** A batch larger than this is passed on in parts, so an export of any size streams. */
const PART_BYTES = 4 * MIB;
const END_OF_PART = Buffer.from(']}');

/** `record` is undefined when it was over the size limit. It is valid only during the call. */
type Emit = (record: Buffer | undefined, line: number) => void;

/**
 * Cuts a stream into records where lines do not: pretty-printed JSON, arrays, and values with nothing between them.
 * It only follows brackets and strings. Whether a record is valid is for its reader to say.
 */
export class DocumentSplitter {
  private record = Buffer.allocUnsafe(4096);
  private length = 0;
  private state: 'between' | 'text' | 'value' | 'string' | 'escape' = 'between';
  private depth = 0;
  private inTopList = false;
  /** Where the items start of the list that the record's own object has open; 0 if it has none. */
  private itemsStart = 0;
  private line = 1;
  private firstLine = 1;
  private previous = NEWLINE;

  constructor(private readonly emit: Emit) {}

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (this.state === 'string' && byte !== QUOTE && byte !== BACKSLASH && byte !== NEWLINE)
        this.keep(byte);
      else this.step(byte);
      if (byte === NEWLINE) this.line++;
      this.previous = byte;
    }
  }

  end(): void {
    if (this.state !== 'between') this.finish();
  }

  private step(byte: number): void {
    if (this.state === 'between') return this.stepBetween(byte);
    if (this.state === 'value') return this.stepValue(byte);
    // No string spans lines, so damage ends with its line.
    if (byte === NEWLINE) return this.finish();
    this.keep(byte);
    if (this.state === 'escape') this.state = 'string';
    else if (this.state === 'string') this.state = byte === QUOTE ? 'value' : 'escape';
  }

  private stepBetween(byte: number): void {
    if (isBlank(byte) || byte === COMMA) return;
    if (byte === (this.inTopList ? CLOSE_LIST : OPEN_LIST)) {
      this.inTopList = !this.inTopList;
      return;
    }
    this.firstLine = this.line;
    this.state = byte === OPEN || byte === OPEN_LIST ? 'value' : 'text';
    this.step(byte);
  }

  private stepValue(byte: number): void {
    const last = this.record[this.length - 1];
    if (isBlank(byte)) {
      if (last !== SPACE && !isPunctuation(last)) this.keep(SPACE!);
      return;
    }
    if (byte === OPEN && this.previous === NEWLINE && this.depth > 0 && !expectsValue(last)) {
      // The record before this one was cut short.
      this.finish();
      return this.stepBetween(byte);
    }
    if (byte === COMMA && this.depth === 2 && this.itemsStart > 0 && this.length > PART_BYTES)
      return this.finishPart();
    this.keep(byte);
    if (byte === QUOTE) this.state = 'string';
    else if (byte === OPEN || byte === OPEN_LIST) {
      const isBatch = byte === OPEN_LIST && this.record[0] === OPEN && this.length < MIB;
      if (++this.depth === 2) this.itemsStart = isBatch ? this.length : 0;
    } else if ((byte === CLOSE || byte === CLOSE_LIST) && --this.depth === 0) this.finish();
  }

  private keep(byte: number): void {
    if (this.length === this.record.length) {
      if (this.length > LIMITS.recordBytes) return;
      this.record = Buffer.concat([this.record], Math.min(this.length * 2, LIMITS.recordBytes + 1));
    }
    this.record[this.length++] = byte;
  }

  private pass(): void {
    this.emit(
      this.length > LIMITS.recordBytes ? undefined : this.record.subarray(0, this.length),
      this.firstLine,
    );
  }

  private finishPart(): void {
    for (const byte of END_OF_PART) this.keep(byte);
    this.pass();
    this.length = this.itemsStart;
    this.firstLine = this.line;
  }

  private finish(): void {
    this.pass();
    this.state = 'between';
    this.length = this.depth = this.itemsStart = 0;
  }
}

const isBlank = (byte: number) => byte === SPACE || byte === NEWLINE || byte === RETURN || byte === TAB;
const expectsValue = (byte?: number) => byte === COMMA || byte === COLON || byte === OPEN_LIST;
const isPunctuation = (byte?: number) =>
  expectsValue(byte) || byte === OPEN || byte === CLOSE || byte === CLOSE_LIST || byte === QUOTE;
