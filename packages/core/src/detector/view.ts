import type { Outcome } from '../report';
import type { ClientClass } from '../requests/client-class';
import type { SeriesKey } from '../requests/series-key';
import type { Witness } from '../witness/absence';

// Times are milliseconds since the epoch, on the cluster's clock. Nothing older than the horizon is visible.

/** Requests counted in one-minute windows. */
export interface Counter {
  readonly lastSeen: number;
  /** Requests from the start of the minute that holds `time`. */
  countSince(time: number): number;
  /** How many minutes, from the one that holds `time`, had a request. */
  activeMinutesSince(time: number): number;
  /** When the latest run began: the first request after the last pause longer than `pause`, to within a minute. */
  runStart(pause: number): number;
  /** Calls `visit` for each minute with requests, from the one that holds `time`, newest first. */
  eachMinuteSince(time: number, visit: (minute: number, requests: number) => void): void;
}

/** One program under one account. */
export interface Client extends Counter {
  readonly id: string;
  /** The user; per-node users are joined, as `system:node:*`. */
  readonly account: string;
  /** The agent without its version. */
  readonly product: string;
  /** From the table of normal traffic. */
  readonly class: ClientClass;
  readonly activities: readonly Activity[];
}

/** A test of what was asked and how it ended, whichever caller asked and of whichever object. */
export type CallTest = (
  call: Omit<SeriesKey, 'user' | 'impersonated' | 'pod' | 'address' | 'namespace' | 'name'>,
) => boolean;

/** One client's use of one verb on one resource. Its counts stay exact when names are folded. */
export interface Activity extends Counter {
  readonly id: string;
  readonly client: Client;
  readonly verb: string;
  readonly group: string;
  /** '' for paths such as `/healthz`. */
  readonly resource: string;
  readonly subresource: string;
  /** Where the engine keeps what follows from the client and the call. */
  readonly answers: unknown[];
  /** In no particular order. */
  readonly series: readonly Series[];
  /** Those of `series` with a request in the minute being evaluated. */
  readonly changed: readonly Series[];
  // A large activity has thousands of series. What follows costs nothing for those that it leaves out.
  /** Those of `changed` with a code of 400 or more. */
  readonly failed: readonly Series[];
  /** Those of `changed` with that many requests in the horizon. */
  changedWithAtLeast(requests: number): readonly Series[];
  /** The first of `changed`, in the order of their requests. */
  sampleOfChanged(most: number): readonly Series[];
  /** Those of `changed`, or of `series`, whose call passes a test. The others cost next to nothing. */
  changedWhere(test: CallTest): readonly Series[];
  seriesWhere(test: CallTest): readonly Series[];
  readonly changedCount: number;
  /** The requests of `changed`. A watch whose start was not logged is among them, though it is dated earlier. */
  readonly requestsInMinute: number;
  /** The most requests that one series has in this minute. */
  readonly mostInMinute: number;
  /** Its requests with a code of 400 or more: in this minute, and over the horizon. */
  readonly failedInMinute: number;
  readonly failures: Counter;
  /** The ends of those of its watches that outlived their first minute, each in the minute in which it ended. */
  readonly watchEnds: Counter;
  /** Its accepted writes in this minute that have the `version` or `resultVersion` of their series' write before. */
  readonly repeatedVersions: number;
  /** Whether one of `changed` got past a webhook that failed open. */
  readonly failedOpenInMinute: boolean;
  /** Every `Trait` that one of `changed` has. Test it first, to pass over a large activity at no cost. */
  readonly changedTraits: number;
  /**
   * The API versions that the end of a watch has shown to be deprecated, each with the release that removes it or ''.
   * A watch is counted at its start, which the server does not mark.
   */
  readonly deprecatedWatches: Readonly<Record<string, string>>;
}

/** The requests that share a caller, a call, an object and an outcome. */
export interface Series extends Counter {
  readonly id: string;
  readonly key: SeriesKey;
  /** Its key without the caller, the namespace and the name; `user` is the account. Unlike `key`, it costs nothing. */
  readonly call: SeriesKey;
  /** As in `key`, at no cost. */
  readonly namespace: string;
  readonly outcome: Outcome;
  readonly activity: Activity;
  /** Null for a call that names no object, and for folded names. */
  readonly object: ApiObject | null;
  /** The `writes` of its object, if it has one. It costs nothing where nobody writes that. */
  readonly writes: readonly Series[];
  readonly latestAuditId: string;
  /** The size of the latest request's audit events. */
  readonly latestBytes: number;
  /** Milliseconds that its requests took in the minute being evaluated, without queueing, watches and streams. */
  readonly serverTimeInMinute: number;
  readonly requestsInMinute: number;
  /** Where the engine keeps what follows from the key. */
  answers: unknown[] | undefined;
  /** Whether `recent()` has at least this many. It is cheap: ask it first. */
  hasAtLeast(requests: number): boolean;
  /** The latest requests, oldest first. No more than 32 are kept. */
  recent(most?: number): Request[];
  /** The times of `recent()`. */
  recentTimes(): number[];
}

export interface Request {
  readonly series: Series;
  readonly time: number;
  /** Without its wait in a flow-control queue, where the log shows that. 0 for a watch that is still open. */
  readonly duration: number;
  /** Stand-ins for the resourceVersion submitted and the one returned, good only for comparing; 0 if unknown. */
  readonly version: number;
  readonly resultVersion: number;
  /** Equal for bodies that differ only in times and bookkeeping; 0 if unknown. */
  readonly digest: number;
}

/** One named object, with its subresources. */
export interface ApiObject {
  readonly id: string;
  readonly group: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
  /** Everyone's creates, updates, patches and deletes of it, in no particular order. */
  readonly writes: readonly Series[];
}

/** A cluster, as of the end of the minute being evaluated. */
export interface View {
  readonly cluster: string;
  readonly version: string | null;
  readonly now: number;
  /** When the cluster's log begins. */
  readonly logStart: number;
  /** Whether this is the last minute of a scanned log. */
  readonly isLast: boolean;
  /** On the longer time scale, the longest pause after which a run still goes on. */
  readonly longestPause?: number;
  readonly total: Counter;
  readonly clients: readonly Client[];
  /** The activities with a request in this minute. Start from these, so that idle series cost nothing. */
  readonly changed: readonly Activity[];
  /** Every client's activities on resources of this name, in any group. */
  activitiesOn(resource: string): readonly Activity[];
  /** Ask it before any claim that rests on a request not being there. */
  readonly witness: Witness;
  /** Whether an open warning of an earlier, more specific detector explains these requests. */
  isClaimed(series: Series): boolean;
  /** Whether they fit a row of the table of normal traffic, at this minute's pace. */
  isExpected(series: Series): boolean;
  /** That row. */
  normalShapeOf(series: Series): { readonly name: string; readonly reason: string } | undefined;
  /** Whether another detector has an open warning about this client's use of this resource in this namespace. */
  isExplained(series: Series): boolean;
}
