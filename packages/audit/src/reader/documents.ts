import { LIMITS, MIB } from '../limits';

const [TAB, NEWLINE, RETURN, SPACE, QUOTE, COMMA, COLON] = [0x09, 0x0a, 0x0d, 0x20, 0x22, 0x2c, 0x3a];
const [OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN, CLOSE] = [0x5b, 0x5c, 0x5d, 0x7b, 0x7d];
const PUNCTUATION = [COMMA, COLON, OPEN, CLOSE, OPEN_LIST, CLOSE_LIST, QUOTE];
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];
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
  /** Where the last whole item of that list ends. */
  private itemsEnd = 0;
  line = 1;
  private firstLine = 1;
  private previous = NEWLINE;

  constructor(private readonly emit: Emit) {}

  write(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at++) {
      if (this.length > LIMITS.recordBytes && this.line === this.firstLine) {
        // Nothing more of this line will be kept, and it may be gigabytes long.
        this.state = 'text';
        at = bytes.indexOf(NEWLINE, at);
        if (at < 0) return;
      }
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
    if (isBlank(byte) || byte === COMMA || BYTE_ORDER_MARK.includes(byte)) return;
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
      if (last !== SPACE && !isPunctuation(last)) this.keep(SPACE);
      return;
    }
    if (byte === OPEN && this.previous === NEWLINE && this.wasCutShort(last)) {
      this.finish();
      return this.stepBetween(byte);
    }
    if (byte === COMMA && last === CLOSE && this.depth === 2 && this.itemsStart > 0) {
      this.itemsEnd = this.length;
      if (this.length > PART_BYTES) return this.passItems();
    }
    this.keep(byte);
    if (byte === QUOTE) this.state = 'string';
    else if (byte === OPEN || byte === OPEN_LIST) this.descend(byte);
    else if (byte === CLOSE || byte === CLOSE_LIST) this.ascend();
  }

  /** Whether a brace in the first column starts the next record, not a value of this one. */
  private wasCutShort(last: number | undefined): boolean {
    if (this.depth === 0 || last === OPEN_LIST) return false;
    return this.line === this.firstLine + 1 || (last !== COMMA && last !== COLON);
  }

  private descend(bracket: number): void {
    const isBatch = bracket === OPEN_LIST && this.record[0] === OPEN && this.length < MIB;
    if (++this.depth === 2 && isBatch) this.itemsStart = this.length;
    if (this.depth > LIMITS.nesting) this.state = 'text';
  }

  private ascend(): void {
    if (--this.depth === 1) this.itemsStart = this.itemsEnd = 0;
    if (this.depth === 0) this.finish();
  }

  private keep(byte: number): void {
    if (this.length === this.record.length) {
      if (this.length > LIMITS.recordBytes) return;
      this.record = Buffer.concat([this.record], Math.min(this.length * 2, LIMITS.recordBytes + 1));
    }
    this.record[this.length++] = byte;
  }

  /** Passes on the whole items as a batch of their own, and keeps what comes before and after them. */
  private passItems(): void {
    const { record, itemsStart, itemsEnd, length } = this;
    if (length > LIMITS.recordBytes) return;
    this.emit(Buffer.concat([record.subarray(0, itemsEnd), END_OF_PART]), this.firstLine);
    this.length = itemsStart + record.copy(record, itemsStart, Math.min(itemsEnd + 1, length), length);
    this.itemsEnd = 0;
  }

  private finish(): void {
    if (this.itemsEnd > 0) this.passItems();
    this.emit(
      this.length > LIMITS.recordBytes ? undefined : this.record.subarray(0, this.length),
      this.firstLine,
    );
    this.state = 'between';
    this.length = this.depth = this.itemsStart = this.itemsEnd = 0;
  }
}

const isBlank = (byte: number) => byte === SPACE || byte === NEWLINE || byte === RETURN || byte === TAB;
const isPunctuation = (byte?: number) => PUNCTUATION.includes(byte ?? 0);
