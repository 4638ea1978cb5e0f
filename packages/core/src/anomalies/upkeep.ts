import type { Basis, Finding } from '../detector/detector';
import type { Activity, Series, View } from '../detector/view';
import { clientsOf } from '../features/callers';
import { distinct } from '../features/lists';
import { lastSeenOf, requestsSince } from '../features/pace';
import { isSlow } from '../slow/key';
import { HOUR, MINUTE } from '../time';
import type { AnomalyStore } from './anomaly-store';
import { hashesFor, isMember, type Members } from './members';
import type { AnomalyRecord } from './record';

/** An open anomaly is judged again at its first request in each stretch of the clock, which grows with its age. */
function stretchFor(age: number): number {
  if (age < HOUR) return 10 * MINUTE;
  return age < 3 * HOUR ? 30 * MINUTE : HOUR;
}
/** It is judged sooner if a minute has half or twice the requests of each of the latest, and a few more. */
const NEW_PACE = { factor: 2, requests: 3, minutes: 15 };
/** Or if one of its calls has stopped for this share of the silence that would resolve it. */
const STOPPED_SHARE = 0.25;

const differs = (a: number, b: number) => a > b * NEW_PACE.factor + NEW_PACE.requests;

/** Whether this minute's failures were followed by a success of the same call that had none since `since`. */
function endsInFirstSuccess(series: readonly Series[], since: number, now: number): boolean {
  if (series.some(({ outcome }) => outcome === 'success')) return false;
  const lastFailure = lastSeenOf(series);
  const isFirstSuccess = (one: Series) =>
    one.outcome === 'success' &&
    one.lastSeen > lastFailure &&
    one.countSince(since) <= one.countSince(now - MINUTE);
  const activities = new Set(series.map(({ activity }) => activity));
  return [...activities].some(({ changed }) => changed.some(isFirstSuccess));
}

/** Counts one minute's requests into the anomalies that are open, so that their rules need not find them again. */
export class Upkeep {
  /** The anomalies that are judged again in this minute, each with its new requests, until its rule confirms it. */
  private readonly unconfirmed = new Map<AnomalyRecord, Series[]>();
  private readonly requested = new Map<AnomalyRecord, Series[]>();
  private hasNewAnomaly = false;
  /** By detector: this minute's series of its anomalies. */
  private readonly members = new Map<string, Set<Series>>();
  /** By detector: this minute's activities of the open anomalies that it did not find when it last looked. */
  private readonly lost = new Map<string, Set<Activity>>();

  /** With `reviewsAll`, as in a log's last minutes, every anomaly that has a request is brought up to date. */
  constructor(
    private readonly store: AnomalyStore,
    private readonly view: View,
    reviewsAll: boolean,
  ) {
    for (const [record, series] of this.seriesByRecord()) {
      const { lastSeen } = record.members!;
      if (reviewsAll || this.needsReview(record, series)) this.unconfirmed.set(record, series);
      else store.count(record, series, view.now);
      this.requested.set(record, series);
      const known = this.members.get(record.detector) ?? new Set();
      this.members.set(record.detector, known);
      for (const one of series) {
        known.add(one);
        lastSeen[one.activity.id] = Math.max(lastSeen[one.activity.id]!, one.lastSeen);
      }
    }
  }

  has(detector: string, series: Series): boolean {
    return this.members.get(detector)?.has(series) ?? false;
  }

  /** These must not rest, or an anomaly that goes on would resolve before its rule finds it again. */
  lostBy(detector: string): ReadonlySet<Activity> | undefined {
    return this.lost.get(detector);
  }

  /** The keys of the detector's anomalies that it must judge again. */
  reviewsOf(detector: string): string[] {
    const keys: string[] = [];
    for (const record of this.unconfirmed.keys()) if (record.detector === detector) keys.push(record.key);
    return keys;
  }

  basisOf(detector: string, key: string): Basis | undefined {
    const { members, quiet, resolvedAt } = this.store.find(detector, key) ?? {};
    if (members === undefined || resolvedAt !== null) return undefined;
    const clients = this.view.clients.filter(({ id }) => members.clients.includes(id));
    return { rules: members.rules, clients, since: this.view.now - (quiet ?? Infinity) };
  }

  /** Call when a record has taken a finding of a rule. */
  confirm(record: AnomalyRecord, { series, basis }: Finding): void {
    const { now } = this.view;
    this.unconfirmed.delete(record);
    this.hasNewAnomaly ||= record.members === undefined;
    const lastSeen: Members['lastSeen'] = {};
    for (const one of series)
      lastSeen[one.activity.id] = Math.max(lastSeen[one.activity.id] ?? 0, one.lastSeen);
    const current = series.filter((one) => one.lastSeen >= now - MINUTE);
    record.members = {
      hashes: hashesFor(series),
      lastSeen,
      rules: basis?.rules ?? [],
      clients: distinct([...(basis?.clients ?? []), ...clientsOf(series)].map(({ id }) => id)),
      judgedAt: now,
      isClaimed: this.store.precedence.isOutranked(record, current),
    };
  }

  /** Call after the detectors. An anomaly that its rule no longer finds stops counting, or joins what explains it. */
  finish(): void {
    for (const record of this.unconfirmed.keys()) delete record.members;
    // A new anomaly takes others over at once, before anybody is told of it.
    for (const [record, series] of this.hasNewAnomaly ? this.requested : this.unconfirmed)
      this.store.handOver(record, series, this.view);
  }

  private seriesByRecord(): Map<AnomalyRecord, Series[]> {
    const found = new Map<AnomalyRecord, Series[]>();
    for (const activity of this.view.changed) {
      for (const record of this.store.precedence.about(activity)) {
        const { members, detector } = record;
        if (members === undefined && record.quiet !== null && !isSlow(record))
          this.lost.set(detector, (this.lost.get(detector) ?? new Set<Activity>()).add(activity));
        if (members === undefined || !(activity.id in members.lastSeen)) continue;
        const series = activity.changed.filter((one) => isMember(one, members));
        if (series.length > 0) found.set(record, found.get(record)?.concat(series) ?? series);
      }
    }
    return found;
  }

  private needsReview(record: AnomalyRecord, series: readonly Series[]): boolean {
    const { now } = this.view;
    const members = record.members!;
    const { judgedAt } = members;
    const stretch = stretchFor(judgedAt - record.openedAt);
    if (Math.floor(now / stretch) !== Math.floor(judgedAt / stretch)) return true;
    // A client that backs off needs a longer silence before it counts as ended.
    if (now - MINUTE - record.lastSeen > (record.quiet ?? Infinity) / 2) return true;
    if (endsInFirstSuccess(series, record.firstSeen, now)) return true;
    const requests = requestsSince(series, now - MINUTE);
    const before = record.timeline.slice(-NEW_PACE.minutes);
    if (differs(requests, Math.max(...before)) || differs(Math.min(...before), requests)) return true;
    const pause = (record.quiet ?? Infinity) * STOPPED_SHARE;
    for (const id in members.lastSeen) {
      const stoppedAt = members.lastSeen[id]! + pause;
      if (stoppedAt >= judgedAt && stoppedAt < now && !series.some(({ activity }) => activity.id === id))
        return true;
    }
    return !members.isClaimed && this.store.precedence.isOutranked(record, series);
  }
}
