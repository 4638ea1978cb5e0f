import type { AnomalyStore } from '../anomalies/anomaly-store';
import { twoFigures } from '../anomalies/measure';
import type { DetectorRank } from '../anomalies/precedence';
import { type AnomalyRecord, requestsOf } from '../anomalies/record';
import { type ConfiguredDetector, describeDetector, type Finding } from '../detector/detector';
import type { Series, View } from '../detector/view';
import { sum } from '../features/lists';
import { lastSeenOf, requestsSince } from '../features/pace';
import type { NormalTraffic } from '../normal/normal-traffic';
import type { Cost } from '../report';
import { DAY, HOUR } from '../time';
import { isSlow } from './key';
import { isSlowPassDue, type SlowMemory, SlowPass } from './slow-pass';

/** A log must hold its rounds and this much more before it shows a slow fault, or its absence. */
const LEAST_MINUTES = 30;

/** From all the rounds that are remembered, since the last hour may hold only one. */
function costOf({ series, since, period }: Finding, { total, now }: View): Cost {
  const requests = requestsSince(series, since);
  const span = lastSeenOf(series) - since;
  const days = (span + (period ?? span / Math.max(1, requests - 1))) / DAY;
  return {
    requestsPerDay: twoFigures(requests / days),
    auditBytesPerDay: twoFigures(sum(series, (one) => one.countSince(since) * one.latestBytes) / days),
    share: twoFigures(Math.min(1, requests / days / ((total.countSince(now - HOUR) * DAY) / HOUR))),
  };
}

/** Gives one detector's slow findings to the store, and returns their anomalies. */
function report(
  store: AnomalyStore,
  from: DetectorRank,
  findings: readonly Finding[],
  view: View,
): AnomalyRecord[] {
  for (const record of store.records) {
    const isLasting = record.detector === from.name && isSlow(record) && record.quiet === null;
    if (isLasting && record.resolvedAt === null && !findings.some(({ key }) => key === record.key))
      store.undo(from.name, { key: record.key, undoneAt: view.now });
  }
  return findings.flatMap((finding) => {
    const record = store.report(from, finding, view);
    if (record === undefined) return [];
    // A timeline is as long as the horizon, and a slow fault is older than that when it is found.
    const counted = requestsOf(record) - record.requestsBeforeEpisode;
    record.earlierRequests += Math.max(0, requestsSince(finding.series, record.openedAt) - counted);
    if (!finding.lasting) record.cost = costOf(finding, view);
    return [record];
  });
}

interface Evaluating {
  readonly view: View;
  readonly store: AnomalyStore;
  readonly detectors: readonly ConfiguredDetector[];
  readonly ranks: readonly DetectorRank[];
  readonly normal: NormalTraffic;
  readonly isDeclared: (series: Series) => boolean;
  readonly onError: (detector: string, error: unknown) => void;
}

/** Call in each minute, after the detectors. Returns the memory for the next call. */
export function detectSlowFaults(
  memory: SlowMemory | undefined,
  evaluating: Evaluating,
): SlowMemory | undefined {
  const { view, store, detectors, ranks, normal, isDeclared, onError } = evaluating;
  if (!isSlowPassDue(memory, view)) return memory;
  const pass = new SlowPass(memory, view, normal, (series) => {
    const owner = store.precedence.ownersIn(series.activity)?.(series);
    // A fault that lasts until it is undone has no requests of its own.
    return (owner !== undefined && owner.quiet !== null && !isSlow(owner)) || isDeclared(series);
  });
  detectors.forEach((configured, rank) => {
    const { name, slowRule } = configured.detector;
    if (slowRule === undefined) return;
    try {
      const found = pass.run(configured, slowRule);
      for (const record of report(store, ranks[rank]!, found.findings, found.view)) {
        const about = describeDetector(configured, record.kind);
        record.about = {
          ...about,
          firesAfter: { minutes: LEAST_MINUTES, rounds: slowRule.overHours!.rounds },
        };
      }
    } catch (error) {
      onError(name, error);
    }
  });
  return pass.memory;
}
