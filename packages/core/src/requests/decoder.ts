/** Opens one kind of envelope. */
export interface Decoder {
  readonly name: string;
  /** Returns undefined for a record of another kind. Entries are events, JSON text, or further envelopes. */
  decode(record: Readonly<Record<string, unknown>>): { cluster?: string; entries: unknown[] } | undefined;
}
