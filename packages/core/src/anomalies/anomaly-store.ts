import type { Finding, Undone } from '../detector/detector';
import type { Client, Series, View } from '../detector/view';
import type { EngineSettings } from '../engine/settings';
import type { Cost, Episode } from '../report';
import { DAY, MINUTE } from '../time';
import { claimEffects, concerns, concernsClient, explains, ownsCall } from './claims';
import { doubtOfEnd } from './ending';
import { count, grow, harmOf, lastSeenIn, newRecord, raise, reopen } from './update';
import { measureCost } from './measure';
import { addSorted } from './parties';
import { isMostly, Precedence, type DetectorRank } from './precedence';
import { anomalyId, type AnomalyRecord, episodesOf, isLoud } from './record';

const KEEP_RESOLVED = DAY;
const MOST_OPEN_PER_DETECTOR = 100;
const MOST_RESOLVED = 200;
const MOST_TAKEN_OVER = 10;
const MOST_RETIRED = 100;
const MOST_UNDONE = 10_000;

/** The episodes of anomalies that have left the report, in case they come back. The oldest come first. */
export type RetiredEpisodes = [recordKey: string, episodes: Episode[]][];

function recordKey({ detector, key }: { detector: string; key: string }): string {
  return `${detector} ${key}`;
}

/**
 * A client's warning and its lesser `info` share a key. What is only listed must not keep a warning open after
 * its fix, nor lend a new warning its counts.
 */
function isAboutOtherCalls(record: AnomalyRecord, finding: Finding, from: DetectorRank): boolean {
  if (!from.mergesIntoEarlier && !from.neverMerges) return false;
  if (finding.severity === 'info') return record.severity !== 'info';
  const isListed = record.severity === 'info' && record.resolvedAt === null;
  return isListed && !isMostly(finding, (series) => ownsCall(record, series));
}

/** Turns one cluster's findings into anomalies that open, grow and resolve. */
export class AnomalyStore {
  private readonly recordsByKey = new Map<string, AnomalyRecord>();
  private readonly retired: Map<string, Episode[]>;
  /** Causes that the log has shown to be absent, whether or not it ever showed them present. */
  readonly undone = new Map<string, Pick<AnomalyRecord, 'detector' | 'key'>>();
  /** Set when a detector had more open anomalies than are kept. */
  isCapped = false;
  precedence = new Precedence(new Map(), []);

  constructor(
    private readonly settings: EngineSettings,
    records: readonly AnomalyRecord[],
    retired: RetiredEpisodes = [],
  ) {
    for (const record of records) this.recordsByKey.set(recordKey(record), record);
    this.retired = new Map(retired);
  }

  get records(): AnomalyRecord[] {
    return [...this.recordsByKey.values()];
  }

  get retiredEpisodes(): RetiredEpisodes {
    return [...this.retired];
  }

  find(detector: string, key: string): AnomalyRecord | undefined {
    return this.recordsByKey.get(recordKey({ detector, key }));
  }

  /** Whether a warning, open or resolved, is about these calls. */
  isFault(series: Series): boolean {
    for (const record of this.recordsByKey.values()) {
      if (record.severity !== 'info' && explains(record, series)) return true;
    }
    return false;
  }

  beginMinute(ranks: ReadonlyMap<string, DetectorRank>): void {
    this.precedence = new Precedence(ranks, this.recordsByKey.values());
  }

  undo(detector: string, { key, undoneAt }: Undone): void {
    const record = this.recordsByKey.get(recordKey({ detector, key }));
    if (record?.resolvedAt === null && undoneAt >= record.lastSeen) {
      record.resolvedAt = undoneAt;
      this.precedence.forget(record);
    }
    if (this.undone.size < MOST_UNDONE) this.undone.set(recordKey({ detector, key }), { detector, key });
  }

  /** Returns the anomaly that the finding opened or added to, unless it is a symptom of another or is old news. */
  report(from: DetectorRank, finding: Finding, view: View): AnomalyRecord | undefined {
    const key = recordKey({ detector: from.name, key: finding.key });
    this.undone.delete(key);
    let record = this.recordsByKey.get(key);
    if (record?.resolvedAt != null && lastSeenIn(finding) <= record.lastSeen) return undefined;
    if (record && isAboutOtherCalls(record, finding, from)) {
      if (finding.severity === 'info') return undefined;
      this.retire(record, record.pastEpisodes);
      record = undefined;
    }
    if (this.joinCause(from, finding, view, record)) return undefined;

    if (record === undefined) {
      if (!this.makeRoom(from.name, finding)) return undefined;
      this.recordsByKey.set(key, (record = newRecord(from.name, finding)));
      record.pastEpisodes = this.retired.get(key) ?? [];
      this.retired.delete(key);
    } else if (record.resolvedAt !== null) {
      reopen(record, finding);
    }
    grow(record, finding, view, this.settings);
    this.precedence.note(record, finding);
    if (finding.harmedBy) this.blame(finding.harmedBy, record);
    return record;
  }

  /** Adds this minute's requests to an open anomaly without a new finding. */
  count(record: AnomalyRecord, series: readonly Series[], now: number): void {
    count(record, series, now, this.settings.horizonMinutes);
    this.precedence.noteSeries(record, series);
  }

  /** An anomaly whose requests go on as part of another's leaves the report: it was never a fault of its own. */
  handOver(record: AnomalyRecord, series: readonly Series[], view: View): void {
    const from = this.precedence.detectorRankOf(record);
    if (from === undefined || this.find(record.detector, record.key) !== record) return;
    const { key, summary, remedy, severity } = record;
    this.joinCause(from, { key, summary, remedy, severity, series, since: view.now - MINUTE }, view, record);
  }

  /** The log has moved on by `elapsed`, to `view`. Returns the resolved records that are no longer kept. */
  passTime(elapsed: number, view: View): AnomalyRecord[] {
    const { now } = view;
    const resolved: AnomalyRecord[] = [];
    for (const record of this.recordsByKey.values()) {
      if (record.resolvedAt === null) {
        record.silence = Math.min(record.silence + elapsed, now - record.lastSeen);
        const isQuiet = record.quiet !== null && record.silence >= record.quiet;
        record.cannotSee = isQuiet ? doubtOfEnd(record, record.quiet!, view) : undefined;
        if (isQuiet && record.cannotSee === undefined) record.resolvedAt = now;
      }
      if (record.resolvedAt !== null) resolved.push(record);
    }
    resolved.sort((a, b) => b.resolvedAt! - a.resolvedAt!);
    const retired = resolved.filter(
      (record, rank) => rank >= MOST_RESOLVED || now - record.resolvedAt! > KEEP_RESOLVED,
    );
    for (const record of retired) this.retire(record, episodesOf(record));
    return retired;
  }

  /** Makes a finding part of the anomaly that explains it, which takes on its severity. */
  private joinCause(from: DetectorRank, finding: Finding, view: View, own?: AnomalyRecord): boolean {
    let cost: Cost | undefined;
    const costOf = () => (cost ??= measureCost(finding, lastSeenIn(finding), view.total));
    const cause = this.precedence.causeOf(finding, from, () => costOf().requestsPerDay, own);
    if (cause === undefined) return false;

    const harm = finding.severity === 'info' ? null : harmOf(costOf(), this.settings);
    raise(cause, harm === null ? (finding.severity ?? 'warning') : 'critical', harm);
    if (cause.detector !== from.name) addSorted(cause.alsoSeenAs, from.name);
    claimEffects(
      cause,
      finding.series.filter((series) => concerns(cause, series)),
    );
    if (own?.resolvedAt === null) {
      raise(cause, own.severity, own.harm);
      if (isLoud(own)) addSorted((cause.tookOver ??= []), anomalyId(view.cluster, own), MOST_TAKEN_OVER);
      this.retire(own, own.pastEpisodes);
    }
    return true;
  }

  /** At the cap, a warning takes the place of an `info`. */
  private makeRoom(detector: string, { severity }: Finding): boolean {
    const open = this.records.filter((record) => record.detector === detector && record.resolvedAt === null);
    if (open.length < MOST_OPEN_PER_DETECTOR) return true;
    this.isCapped = true;
    const minor = severity === 'info' ? undefined : open.find((record) => record.severity === 'info');
    if (minor) this.retire(minor, minor.pastEpisodes);
    return minor !== undefined;
  }

  private retire(record: AnomalyRecord, episodes: Episode[]): void {
    this.recordsByKey.delete(recordKey(record));
    this.precedence.forget(record);
    if (episodes.length > 0) this.retired.set(recordKey(record), episodes);
    if (this.retired.size > MOST_RETIRED) this.retired.delete(this.retired.keys().next().value!);
  }

  private blame(client: Client, victim: AnomalyRecord): void {
    for (const record of this.recordsByKey.values()) {
      if (record === victim || !isLoud(record) || !concernsClient(record, client)) continue;
      raise(record, 'critical', 'other clients are throttled while this one makes most of the load');
    }
  }
}
