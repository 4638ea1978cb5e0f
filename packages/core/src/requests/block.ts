import type { Note } from './note';
import type { NamedSeries } from './series-key';

export type { FieldChange, FieldsNote, GrantNote, Note } from './note';

/** Where each fact sits in a row. A row is one audit event as 32-bit words. The bundler inlines an enum. */
export enum Column {
  /** Index into the block's series. */
  series = 0,
  /** `requestReceivedTimestamp`, as minutes since the epoch and microseconds into that minute. */
  minute = 1,
  micros = 2,
  /** A 64-bit hash of (auditID, user, verb, path), which every copy of one request shares. */
  idHigh = 3,
  idLow = 4,
  /** A `Stage`, plus `TEXT_AUDIT_ID` where that applies. From `QUEUED_SHIFT` up, the wait in a queue. */
  stage = 5,
  /** Milliseconds from `requestReceivedTimestamp` to `stageTimestamp`; never negative. */
  duration = 6,
  /** Hashes of the resourceVersion that an update submitted and of the one that a write returned; 0 if unknown. */
  version = 7,
  resultVersion = 8,
  /** Hash of an update's or patch's body with times and bookkeeping masked; 0 if unknown. */
  digest = 9,
  /** The size of the event. */
  bytes = 10,
  /** Which of the records given to the reader held the event. */
  record = 11,
  /** Four words: see `packAuditId`. */
  auditId = 12,
}
export const ROW_WORDS = 16;

export const Stage = { received: 0, started: 1, complete: 2 } as const;
export const STAGE_MASK = 3;
/** The audit id is not a UUID, so its words hold the start of its text. */
export const TEXT_AUDIT_ID = 4;
/** The milliseconds of its duration that a request waited for flow control. The server logs them for slow requests only. */
export const QUEUED_SHIFT = 8;

/** Events of one cluster: each series once, then a row of numbers per event. The receiver only reads it. */
export interface Block {
  readonly cluster: string;
  readonly series: readonly NamedSeries[];
  /** `ROW_WORDS` words per event. */
  readonly rows: Int32Array;
  readonly notes?: readonly Note[];
  /** The file or log stream that it was read from. A block on Kafka has several, and lists their minutes. */
  readonly source?: string;
}
