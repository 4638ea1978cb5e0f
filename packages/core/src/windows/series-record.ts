/** Where each fact sits in a series' record of 32-bit words. */
export enum Field {
  flags = 0,
  samples = 1,
  /** Empty while the samples hold every request, as they do for most series. */
  windows = 2,
  /** The next series that writes to the same namespace and name, plus one. */
  nextWriter = 3,
  /** These two are valid while the series is flagged as changed. */
  requestsInMinute = 4,
  serverTimeInMinute = 5,
  latestBytes = 6,
  /** Four words. */
  auditId = 7,
}
export const RECORD_WORDS = 11;

export enum Flag {
  /** It is in its activity's list. */
  held = 1 << 0,
  /** It is in its activity's list for this minute. */
  changed = 1 << 1,
  write = 1 << 2,
  textAuditId = 1 << 3,
  /** It was shed, and came round again. */
  returned = 1 << 4,
  /** It holds the counts of series whose names were shed or folded. */
  parent = 1 << 5,
  /** The trial in hand can put it back. */
  saved = 1 << 6,
}
