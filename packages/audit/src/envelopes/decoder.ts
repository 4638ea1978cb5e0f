export interface Decoder {
  name: string;
  decode(record: Readonly<Record<string, unknown>>): { cluster?: string; entries: unknown[] } | undefined;
}
