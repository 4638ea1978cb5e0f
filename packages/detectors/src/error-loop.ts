import {
  type Activity,
  defineDetector,
  type Finding,
  MINUTE,
  type Series,
  Trait,
  type View,
  z,
} from '@loopwatch/core/plugin-api';
import { has, isLeaderElection, tookEffect } from './shapes/calls';
import { isCommandLineTool, isControlPlane, who } from './shapes/clients';
import { diagnose } from './shapes/failures';
import { isOwnerLookup, isTokenLookup, repeatedlyMissing } from './shapes/lookups';
import { distinct, greatest, groupBy, heaviest, least, median, sum } from './shapes/lists';
import {
  lastBefore,
  latestRun,
  LONGEST_BACK_OFF,
  mergedTimes,
  type Rhythm,
  rhythmOf,
  type Run,
} from './shapes/rhythm';
import { count, listed, targetOf } from './shapes/words';

const options = z.strictObject({
  minMinutes: z.int().min(1).max(60).default(5).describe('How long a call must keep failing.'),
  minRequests: z.int().min(2).default(8).describe('How many failures it takes, over all its objects.'),
  evictionMinutes: z
    .int()
    .min(1)
    .default(60)
    .describe('How long a disruption budget may block one eviction.'),
});
type Options = z.output<typeof options>;

const HEALTH_PATH = /^\/(healthz|livez|readyz)/;
const ACTIVE_MINUTES = 4;
const FAILURES_PER_OBJECT = 3;
/** Calls that name no object, or a new one each time, are stuck if they fail this much more than they succeed. */
const FAILURES_PER_SUCCESS = 3;
/** Deletions and start-up probes end by themselves, given this many times the usual wait. */
const PATIENCE = 3;
const ROUTINE_PATIENCE = 15;
const NAMESPACE_REFUSALS = new Set(['quota', 'pod-security', 'scc', 'namespace-terminating']);

/** One call that has failed with one code since its last success. */
interface Failure extends Run, Rhythm {
  readonly series: readonly Series[];
}

function isFailing(series: Series): boolean {
  const { outcome, key } = series;
  if (outcome === 'throttled') return key.subresource === 'eviction';
  if (outcome !== 'client-error' && outcome !== 'server-error') return false;
  // These are asked on another's account, and "not found" is their answer.
  if (isTokenLookup(series) || isOwnerLookup(series)) return false;
  // Probes fail while a server starts, and clients ask for paths to learn what is installed.
  return key.resource !== '' || (outcome === 'server-error' && !HEALTH_PATH.test(key.name));
}

/** Missing and stale objects are routine, so these count only when one object keeps failing. */
const isRoutine = ({ key }: Series) => key.code === 404 || key.code === 409 || key.code === 429;

/** A conflict that a success has already followed starts nothing, and needs no closer look. */
function isStillFailing(series: Series): boolean {
  if (!isFailing(series)) return false;
  const isLaterSuccess = ({ outcome, object, lastSeen }: Series) =>
    outcome === 'success' && object === series.object && lastSeen > series.lastSeen;
  return !isRoutine(series) || series.object === null || !series.activity.changed.some(isLaterSuccess);
}

function failureOf(failed: readonly Series[], successes: readonly Series[]): Failure {
  const lastSeen = greatest(failed, (series) => series.lastSeen);
  const run = latestRun(
    failed,
    LONGEST_BACK_OFF,
    greatest(successes, (series) => lastBefore(series, lastSeen)),
  );
  const series = failed.filter((one) => one.lastSeen >= run.since);
  return { series, ...run, ...rhythmOf(mergedTimes(series, run.since)) };
}

/** Failures on single objects, or of calls that name none. */
function failuresByObject(failed: readonly Series[], succeeded: readonly Series[]): Failure[] {
  const targetKey = ({ key, object }: Series) => object ?? `${key.namespace}/${key.name}`;
  const failedByTarget = groupBy(failed, targetKey);
  const repeated = [...failedByTarget].filter(
    ([, same]) => same.length > 1 || same[0]!.hasAtLeast(FAILURES_PER_OBJECT),
  );
  if (repeated.length === 0) return [];
  const successesByTarget = groupBy(
    succeeded.filter((series) => failedByTarget.has(targetKey(series))),
    targetKey,
  );
  return repeated.map(([target, same]) => {
    const { key, object } = same[0]!;
    // Whoever creates a missing object ends the wait for it.
    const creations = key.code === 404 ? (object?.writes.filter(tookEffect) ?? []) : [];
    return failureOf(same, [...(successesByTarget.get(target) ?? []), ...creations]);
  });
}

/** Failures spread over a namespace, or over everything, that far outnumber the successes. */
function spreadFailure(failed: readonly Series[], succeeded: readonly Series[]): Failure[] {
  const failure = failureOf(failed, []);
  const successes = sum(succeeded, (series) => series.countSince(failure.since));
  return failure.requests >= successes * FAILURES_PER_SUCCESS ? [failure] : [];
}

function minutesNeeded(series: Series, { minMinutes, evictionMinutes }: Options): number {
  if (series.key.code === 429) return evictionMinutes;
  const endsByItself = series.key.refusal === 'namespace-terminating' || has(series, Trait.dryRun);
  return endsByItself ? minMinutes * PATIENCE : minMinutes;
}

function lastingFailures(activity: Activity, now: number, options: Options): Failure[] {
  const { series } = activity;
  const failing = series.filter(isFailing);
  if (sum(failing, (one) => one.countSince(-Infinity)) < FAILURES_PER_OBJECT) return [];
  const succeeded = series.filter(({ outcome }) => outcome === 'success');
  const activeNeeded =
    Math.min(ACTIVE_MINUTES, options.minMinutes) * (isCommandLineTool(activity.client) ? 2 : 1);
  const isLasting = ({ series, since, lastSeen, requests, activeMinutes, longestGap }: Failure) =>
    requests >= FAILURES_PER_OBJECT &&
    activeMinutes >= activeNeeded &&
    lastSeen - since >= minutesNeeded(series[0]!, options) * MINUTE &&
    now - lastSeen <= Math.max(options.minMinutes * MINUTE, 3 * longestGap);

  return [...groupBy(failing, ({ key }) => `${key.code} ${key.refusal}`).values()].flatMap((failed) => {
    const byObject = failuresByObject(failed, succeeded).filter(isLasting);
    if (byObject.length > 0 || isRoutine(failed[0]!)) return byObject;
    const succeededIn = groupBy(succeeded, ({ key }) => key.namespace);
    const byNamespace = [...groupBy(failed, ({ key }) => key.namespace)]
      .flatMap(([namespace, same]) => spreadFailure(same, succeededIn.get(namespace) ?? []))
      .filter(isLasting);
    return byNamespace.length > 0 ? byNamespace : spreadFailure(failed, succeeded).filter(isLasting);
  });
}

/** Deep in back-off a call comes only four times an hour, so there its duration makes up for the count. */
function isEnough(failures: readonly Failure[], { minRequests, minMinutes }: Options): boolean {
  const isSlowAndLong = ({ series, since, lastSeen }: Failure) =>
    lastSeen - since >= minMinutes * MINUTE * (isRoutine(series[0]!) ? ROUTINE_PATIENCE : PATIENCE);
  return sum(failures, (failure) => failure.requests) >= minRequests || failures.some(isSlowAndLong);
}

/** A quota, a webhook or a broken API fails every client that meets it. Other failures are the client's own. */
function causeOf({ series }: Failure): string {
  const { key, activity } = series[0]!;
  if (NAMESPACE_REFUSALS.has(key.refusal))
    return `${key.refusal} ${distinct(series.map((one) => one.key.namespace))[0]}`;
  if (key.refusal === 'webhook-failed') return key.refusal;
  if (key.code >= 500)
    return `server ${key.resource === '' ? (key.name.split('/')[2] ?? key.name) : key.group}`;
  return `client ${activity.client.id}`;
}

/** A 401 has no user, so this is all that points to the caller. */
function unknownCallers(series: readonly Series[], view: View) {
  const gone = repeatedlyMissing(view, isTokenLookup);
  return {
    addresses: distinct(series.map(({ key }) => key.address)).slice(0, 10),
    ...(gone.length > 0 && { tokensBoundToDeleted: gone }),
  };
}

function describe(cause: string, failures: readonly Failure[], view: View): Finding {
  const series = failures.flatMap((failure) => failure.series);
  const byFailure = groupBy(
    failures,
    ({ series: [first] }) => `${first!.key.code} ${first!.key.verb} ${first!.key.refusal}`,
  );
  const [, commonest] = heaviest(
    [...byFailure],
    ([, same]) => sum(same, (one) => one.requests),
    ([name]) => name,
  );
  const main = commonest.flatMap((failure) => failure.series);
  const { key } = main[0]!;
  const { meaning, remedy } = diagnose(key);
  const others =
    byFailure.size > 1
      ? `, as ${byFailure.size === 2 ? 'does' : 'do'} ${count(byFailure.size - 1, 'other kind')} of call`
      : '';
  const isShutOut = (one: Series) =>
    one.key.code === 401 && (isLeaderElection(one) || isControlPlane(one.activity.client));
  const periods = failures.filter(({ isSteady }) => isSteady).map(({ period }) => period);
  const codes = groupBy(failures, (failure) => failure.series[0]!.key.code);
  return {
    key: cause,
    kind: cause.split(' ')[0]!,
    severity: series.some(isShutOut) ? 'critical' : 'warning',
    series,
    since: least(failures, (failure) => failure.since),
    // Exponential back-off has no period.
    ...(periods.length > 0 && { period: median(periods) }),
    longestGap: greatest(failures, (failure) => failure.longestGap),
    ...(series.every(isRoutine) && { yieldsTo: ['write-fight', 'churn'] }),
    summary: `${listed(main.map(({ activity }) => who(activity.client)))} keeps failing to ${key.verb} ${targetOf(main)} with ${key.code} (${meaning})${others}.`,
    remedy,
    evidence: {
      requestsByCode: Object.fromEntries(
        [...codes].map(([code, same]) => [code, sum(same, (one) => one.requests)]),
      ),
      ...(key.code === 401 && unknownCallers(series, view)),
    },
  };
}

export const errorLoop = defineDetector({
  name: 'error-loop',
  options,
  *detect(view, options) {
    const judged = new Map<Activity, Failure[]>();
    const judge = (activity: Activity) => {
      if (!judged.has(activity)) judged.set(activity, lastingFailures(activity, view.now, options));
      return judged.get(activity)!;
    };
    for (const activity of view.changed) {
      if (!activity.changed.some(isStillFailing) || judge(activity).length === 0) continue;
      // The client's other failing calls belong to the same anomaly, though they may not have come this minute.
      for (const other of activity.client.activities) judge(other);
    }
    for (const [cause, failures] of groupBy([...judged.values()].flat(), causeOf)) {
      if (isEnough(failures, options)) yield describe(cause, failures, view);
    }
  },
});
