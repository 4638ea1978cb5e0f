import type { Finding } from '../detector/detector';
import type { Activity, Series } from '../detector/view';
import { DAY } from '../time';
import { causes, concerns, explains, ownsCall, subjectOf } from './claims';
import { type AnomalyRecord, isLoud } from './record';

/** How much of a finding an anomaly must explain for the two to have one cause. */
const SAME_CAUSE_SHARE = 0.8;
/** A finding this many times the size of an anomaly is a fault of its own, whatever they share. */
const LARGEST_SYMPTOM = 10;

const NO_RECORDS: readonly AnomalyRecord[] = [];

type OwnerOf = (series: Series) => AnomalyRecord | undefined;

/** A detector's place in the list, where the most specific comes first. */
export interface DetectorRank {
  readonly name: string;
  readonly rank: number;
  /** Whether its findings join the anomalies of the detectors before it. */
  readonly mergesIntoEarlier: boolean;
  readonly neverMerges: boolean;
}

/** Whether the series that pass the test make most of the finding's requests. */
export function isMostly(
  { series, since }: Pick<Finding, 'series' | 'since'>,
  test: (series: Series) => boolean,
): boolean {
  if (!series.some(test)) return false;
  let all = 0;
  let passing = 0;
  for (const one of series) {
    const requests = one.countSince(since);
    all += requests;
    if (test(one)) passing += requests;
  }
  return passing >= all * SAME_CAUSE_SHARE;
}

function isLargeEnough(record: AnomalyRecord, detector: string, requestsPerDay: number): boolean {
  const { cost, sideEffects, alsoSeenAs } = record;
  if (cost.requestsPerDay === 0) return true;
  const effectsPerDay = sideEffects
    ? (sideEffects.requests * DAY) / (sideEffects.until - sideEffects.since)
    : 0;
  // A finding near the limit must not join and leave in turn.
  const limit = LARGEST_SYMPTOM * (alsoSeenAs.includes(detector) ? 2 : 1);
  return requestsPerDay <= limit * (cost.requestsPerDay + effectsPerDay);
}

/** Decides, for one minute, which open anomaly each series and each finding belongs to. */
export class Precedence {
  private readonly bySubject = new Map<string, readonly AnomalyRecord[]>();
  /** The series of this minute's findings that stand alone. */
  private readonly standingAlone = new Map<Series, AnomalyRecord>();
  private readonly activitiesAlone = new Set<Activity>();

  constructor(
    private readonly ranks: ReadonlyMap<string, DetectorRank>,
    records: Iterable<AnomalyRecord>,
  ) {
    for (const record of records) if (record.resolvedAt === null) this.index(record);
  }

  /** Call when a record has taken a finding. */
  note(record: AnomalyRecord, { series }: Finding): void {
    this.index(record);
    this.noteSeries(record, series);
  }

  /** Call when a record has counted these series. */
  noteSeries(record: AnomalyRecord, series: readonly Series[]): void {
    if (!this.neverMerges(record)) return;
    for (const one of series) {
      if (isLoud(record) || !this.standingAlone.has(one)) this.standingAlone.set(one, record);
      this.activitiesAlone.add(one.activity);
    }
  }

  /** Call when a record has resolved or is dropped. */
  forget(record: AnomalyRecord): void {
    for (const subject in record.claims)
      this.bySubject.set(subject, this.bySubject.get(subject)?.filter((other) => other !== record) ?? []);
  }

  /** Whether an open warning of a detector before `asker` explains the series. */
  isClaimed(series: Series, asker: DetectorRank): boolean {
    for (const record of this.about(series.activity))
      if (isLoud(record) && this.precedes(record, asker) && explains(record, series)) return true;
    return false;
  }

  /** Whether a more specific anomaly explains any of a record's series. */
  isOutranked({ detector }: AnomalyRecord, series: readonly Series[]): boolean {
    const ranked = this.ranks.get(detector);
    return ranked?.mergesIntoEarlier === true && series.some((one) => this.isClaimed(one, ranked));
  }

  detectorRankOf({ detector }: AnomalyRecord): DetectorRank | undefined {
    return this.ranks.get(detector);
  }

  /** Whether any other detector's open warning concerns the series. */
  isExplained(series: Series, asker: DetectorRank): boolean {
    return this.about(series.activity).some(
      (record) => isLoud(record) && record.detector !== asker.name && concerns(record, series),
    );
  }

  /** The open warning that a finding is a symptom of, if any. `own` is the finding's own record. */
  causeOf(finding: Finding, from: DetectorRank, requestsPerDay: () => number, own?: AnomalyRecord) {
    const candidates = new Set<AnomalyRecord>();
    for (const activity of new Set(finding.series.map(({ activity }) => activity))) {
      for (const record of this.about(activity)) if (record !== own && isLoud(record)) candidates.add(record);
    }
    const testFor = (record: AnomalyRecord) => {
      if (finding.yieldsTo?.includes(record.detector)) return concerns;
      if (!from.mergesIntoEarlier) return undefined;
      if (record.detector === from.name) return causes;
      return this.precedes(record, from) ? explains : undefined;
    };
    return [...candidates].sort(this.mostSpecificFirst).find((record) => {
      const test = testFor(record);
      if (test === undefined || !isMostly(finding, (series) => test(record, series))) return false;
      return isLargeEnough(record, from.name, requestsPerDay());
    });
  }

  /** Finds the open anomaly that each series of an activity counts towards; undefined if none has any. */
  ownersIn(activity: Activity): OwnerOf | undefined {
    const all = this.about(activity);
    if (all.length === 0 && !this.activitiesAlone.has(activity)) return undefined;
    const records = all.filter((record) => !this.neverMerges(record));
    if (records.length > 1) records.sort(this.mostSpecificFirst);
    return (series) => {
      for (const record of records) if (isLoud(record) && explains(record, series)) return record;
      return this.standingAlone.get(series) ?? records.find((record) => ownsCall(record, series));
    };
  }

  private index(record: AnomalyRecord): void {
    for (const subject in record.claims) {
      const records = this.bySubject.get(subject);
      if (!records?.includes(record)) this.bySubject.set(subject, records ? [...records, record] : [record]);
    }
  }

  /** The open anomalies about this client's use of this resource. */
  about(activity: Activity): readonly AnomalyRecord[] {
    const records = this.bySubject.size === 0 ? undefined : this.bySubject.get(subjectOf(activity));
    return records ?? NO_RECORDS;
  }

  private neverMerges({ detector }: AnomalyRecord): boolean {
    return this.ranks.get(detector)?.neverMerges ?? true;
  }

  private rankOf({ detector }: AnomalyRecord): number {
    return this.ranks.get(detector)?.rank ?? this.ranks.size;
  }

  private precedes(record: AnomalyRecord, { rank }: DetectorRank): boolean {
    return this.rankOf(record) < rank && !this.neverMerges(record);
  }

  private readonly mostSpecificFirst = (a: AnomalyRecord, b: AnomalyRecord) =>
    this.rankOf(a) - this.rankOf(b) || (a.key < b.key ? -1 : 1);
}
