import { severityRank, type Severity } from '@loopwatch/core';
import { z } from 'zod';
import { distinct, groupBy, sum } from '../collections';
import { familyOf, sharesSubject } from '../incidents/cause';
import type { Report, ReportedAnomaly, ReportedCluster } from '../types';
import { hiddenBy, logSeconds } from '../visibility';
import { secondsToProveAbsent } from './enough-log';

export const VERDICTS = ['new', 'persists', 'inconclusive', 'fixed'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** The anomaly as the later log has it, or else as the earlier one did. */
export interface ComparedAnomaly extends ReportedAnomaly {
  readonly verdict: Verdict;
  /** One sentence: the evidence for the verdict, or what is left of a half fix. */
  readonly reason: string;
}

export interface Comparison {
  readonly anomalies: readonly ComparedAnomaly[];
}

const ABOUT_FAILURES = new Set(['rbac-denial', 'error-loop', 'throttled']);

const missingPermissions = z.array(
  z.object({ verb: z.string(), resource: z.string(), stillDenied: z.boolean() }),
);

function minutes(seconds: number): string {
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

/**
 * A log with no failure in it may have been filtered, or may be what a fix looks like. It is taken for the
 * fix only if the earlier log had no failures but those of its anomalies.
 */
function hasLostItsFailures(earlier: Report, { cluster }: ReportedAnomaly, later: ReportedCluster): boolean {
  if (!later.blindSpots.includes('errors')) return false;
  const totals = earlier.clusters.find(({ name }) => name === cluster)?.totals ?? [];
  const failures = totals.filter(({ outcome }) => outcome !== 'success' && outcome !== 'unknown');
  const faults = earlier.anomalies.filter(
    (one) => one.cluster === cluster && ABOUT_FAILURES.has(one.detector),
  );
  return sum(failures, ({ requests }) => requests) > sum(faults, ({ requests }) => requests);
}

function judgeAbsence(
  earlier: Report,
  before: ReportedAnomaly,
  later: ReportedCluster | undefined,
  undone: readonly string[],
): ComparedAnomaly {
  const inconclusive = (reason: string): ComparedAnomaly => ({ ...before, verdict: 'inconclusive', reason });
  if (!later) return inconclusive(`The later log has no events from ${before.cluster}.`);
  if (undone.includes(before.id))
    return { ...before, verdict: 'fixed', reason: 'The later log shows it undone.' };
  if (later.detectorErrors.some(({ detector }) => detector === before.detector)) {
    return inconclusive('Its detector failed on the later log.');
  }
  const hidden = hiddenBy(before, later);
  if (ABOUT_FAILURES.has(before.detector) && hasLostItsFailures(earlier, before, later))
    hidden.push('errors');
  if (hidden.length > 0) {
    return inconclusive(`The later log has no ${hidden.join(' and no ')}, so it cannot show this fault.`);
  }
  const enough = secondsToProveAbsent(before, later);
  if (enough === null) {
    if (before.state === 'resolved')
      return { ...before, verdict: 'fixed', reason: 'The earlier log shows it undone.' };
    return inconclusive('This fault lasts until it is undone, and the later log does not show it undone.');
  }
  const [covered, needed] = [minutes(logSeconds(later)), minutes(enough)];
  if (logSeconds(later) < enough) {
    return inconclusive(`The later log covers ${covered}, and it takes ${needed} to show that this stopped.`);
  }
  return { ...before, verdict: 'fixed', reason: `Absent from ${covered} of log, where ${needed} is enough.` };
}

/** The parts of a fault that are live: a denial's permissions that are still refused, or else its calls. */
function partsOf({ evidence, resources, state }: ReportedAnomaly): string[] {
  const permissions = missingPermissions.safeParse(evidence.missingPermissions).data;
  if (permissions === undefined) return [...resources];
  const live = permissions.filter(({ stillDenied }) => stillDenied || state === 'resolved');
  return distinct(live.map(({ verb, resource }) => `${verb} ${resource}`));
}

function judgePresence(before: ReportedAnomaly, after: ReportedAnomaly): ComparedAnomaly {
  if (after.state === 'resolved') {
    const reason = `It stops at ${after.lastSeen}, and the later log goes on without it.`;
    return { ...after, verdict: 'fixed', reason };
  }
  const left = partsOf(after);
  const gone = partsOf(before).filter((part) => !left.includes(part));
  let reason = `Still there, with ${after.requests} requests in the later log and ${before.requests} in the earlier.`;
  if (gone.length > 0) reason = `Half fixed. Left: ${left.join(', ')}. Gone: ${gone.join(', ')}.`;
  else if (after.objects > 0 && after.objects < before.objects) {
    reason = `Half fixed. Left: ${after.objects} of ${before.objects} objects.`;
  }
  return { ...after, verdict: 'persists', reason };
}

/** `undone` has the ids of the lasting faults, such as a harmful label, that the later log shows to be gone. */
export function compareReports(before: Report, after: Report, undone: readonly string[] = []): Comparison {
  // Two logs of one cluster each are the same cluster, whatever they were called.
  const oneCluster = before.clusters.length === 1 && after.clusters.length === 1;
  const keyOf = (anomaly: ReportedAnomaly) => familyOf(anomaly) + (oneCluster ? '' : anomaly.cluster);
  const matchIn = (side: Map<string, ReportedAnomaly[]>, anomaly: ReportedAnomaly) =>
    side.get(keyOf(anomaly))?.find((other) => sharesSubject(anomaly, other));
  const laterClusters = new Map(after.clusters.map((cluster) => [cluster.name, cluster]));
  const earlier = groupBy(before.anomalies, keyOf);
  const later = groupBy(after.anomalies, keyOf);

  const present = after.anomalies.map((anomaly): ComparedAnomaly => {
    const match = matchIn(earlier, anomaly);
    return match
      ? judgePresence(match, anomaly)
      : { ...anomaly, verdict: 'new', reason: 'Not in the earlier log.' };
  });
  const absent = before.anomalies
    .filter((anomaly) => !matchIn(later, anomaly))
    .map((anomaly) =>
      judgeAbsence(
        before,
        anomaly,
        oneCluster ? after.clusters[0] : laterClusters.get(anomaly.cluster),
        undone,
      ),
    );
  return {
    anomalies: [...present, ...absent].sort(
      (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict),
    ),
  };
}

/** What trips `compare --fail-on`: unmuted anomalies at `failOn` or above that are new or persist. */
export function failingVerdicts({ anomalies }: Comparison, failOn: Severity): ComparedAnomaly[] {
  return anomalies.filter(
    ({ verdict, severity, muted }) =>
      (verdict === 'new' || verdict === 'persists') &&
      !muted &&
      severityRank(severity) >= severityRank(failOn),
  );
}
