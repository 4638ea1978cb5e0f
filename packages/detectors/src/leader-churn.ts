import {
  type Activity,
  type ApiObject,
  type Client,
  defineDetector,
  type Finding,
  HOUR,
  LOCK_RESOURCES,
  MINUTE,
  objectName,
  SECOND,
  type Series,
  serviceAccountOf,
  type View,
  z,
} from '@loopwatch/core/plugin-api';
import {
  activeSince,
  type Cadence,
  cadenceAt,
  callerOf,
  distinct,
  gapsOf,
  gather,
  greatest,
  groupBy,
  heaviest,
  isBuiltIn,
  isEvents,
  isLeaderElection,
  isRewrite,
  least,
  median,
  requestsSince,
  seriesSince,
  sum,
  tookEffect,
} from '@loopwatch/core/rules';
import { aftermathOf } from './loops/round';
import { fillsCache } from './too-often/restarts';

import { count, duration, listed, roughly, who } from './words';

const options = z.strictObject({
  minChanges: z
    .int()
    .min(3)
    .max(16)
    .default(4)
    .describe('How often the lease must be won anew within an hour.'),
});

/** No client gives a lease up for a shorter pause in its renewals, nor for fewer missed ones. */
const LAPSE = { time: 12 * SECOND, renewals: 3 };
/** A leader renews at least this often, and this many times in a term. A lock that is taken for a task need not. */
const SLOWEST_RENEWAL = MINUTE;
const RENEWALS_PER_TERM = 4;
const MOST_TERMS = 32;
/** Changing leases that are followed in one cluster, which bounds its checkpoint. Further ones are not reported. */
const MOST_LEASES = 200;

/** When a lease was won anew, by whom, and for how long nobody had held it. */
interface Term {
  readonly start: number;
  readonly holder: string;
  readonly vacancy: number;
}

/** The last hour's terms, by lease. A series keeps too few renewals to reach from one term to the next. */
type Terms = Record<string, Term[]>;

interface Churn extends Cadence {
  readonly lease: ApiObject;
  readonly client: Client;
  readonly renewals: readonly Series[];
  readonly terms: readonly Term[];
}

const mayRenew = (activity: Activity) =>
  LOCK_RESOURCES.includes(activity.resource) && isRewrite(activity) && activity.client.class !== 'kubelet';

const renews = (series: Series) =>
  isRewrite(series.activity) && tookEffect(series) && isLeaderElection(series);

/** The terms that began in this minute. */
function newTerms(renewals: readonly Series[], { now, witness }: View): Term[] {
  // Nearly always, one holder has renewed without a pause.
  const [only] = renewals;
  if (renewals.length === 1 && greatest(gapsOf(only!.recentTimes()), Number) <= LAPSE.time) return [];
  const sequence = gather(renewals, (series) => series.recentTimes().map((time) => ({ time, series })));
  sequence.sort((a, b) => a.time - b.time || (a.series.id < b.series.id ? -1 : 1));
  const gaps = gapsOf(sequence.map(({ time }) => time));
  const usualGap = median(gaps);
  if (usualGap > SLOWEST_RENEWAL) return [];
  const lapse = Math.max(LAPSE.time, LAPSE.renewals * usualGap);
  return gaps.flatMap((vacancy, index) => {
    const { time, series } = sequence[index + 1]!;
    const earlier = sequence[index]!.series;
    if (time < now - MINUTE || (series === earlier && vacancy <= lapse)) return [];
    const holder = callerOf(series);
    // Past the requests that a series keeps, a gap may only be the ones that it has dropped.
    const isKnown = series.countSince(now - MINUTE) <= series.recentTimes().length || series === earlier;
    const hasLapsed = () => vacancy > lapse && !witness.doubtOfLapse(series, time - vacancy, time, usualGap);
    return isKnown && (holder !== callerOf(earlier) || hasLapsed()) ? [{ start: time, holder, vacancy }] : [];
  });
}

function cacheFills({ activities }: Client, since: number): Series[] {
  return seriesSince(
    activities.filter(({ verb }) => verb === 'list' || verb === 'watch'),
    since,
  ).filter(fillsCache);
}

function churnOf(
  lease: ApiObject,
  terms: readonly Term[],
  view: View,
  minChanges: number,
): Churn | undefined {
  const starts = terms.map(({ start }) => start);
  const rounds = terms.length < minChanges ? undefined : cadenceAt(starts, view.now);
  if (rounds === undefined) return undefined;
  const renewals = activeSince(lease.writes.filter(renews), rounds.since);
  const { client } = heaviest(
    renewals,
    (one) => one.lastSeen,
    (one) => one.id,
  ).activity;
  const current = terms.filter(({ start }) => start >= rounds.since);
  const holders = new Set(current.map(({ holder }) => holder));
  // Each release brings a new pod, and an upgrade restarts the control plane more than once.
  const mayBeRollouts = holders.size * 2 > current.length + 1 || isBuiltIn(client);
  if (current.length < minChanges * (mayBeRollouts ? 2 : 1)) return undefined;
  if (requestsSince(renewals, rounds.since) < current.length * RENEWALS_PER_TERM) return undefined;

  // A lock for a task is free between tasks. A leader's lease is wanted all the time, or its holder starts afresh.
  const isAlwaysWanted = median(current.map(({ vacancy }) => vacancy)) < Math.min(MINUTE, rounds.period / 2);
  const fills = gather(cacheFills(client, rounds.since), (one) => one.recentTimes());
  const startsAfresh = (term: Term) => fills.some((time) => Math.abs(time - term.start) < MINUTE);
  const restarts = holders.size < current.length && current.filter(startsAfresh).length * 2 >= current.length;
  return isAlwaysWanted || restarts ? { ...rounds, lease, client, renewals, terms: current } : undefined;
}

function describe(client: Client, churns: readonly Churn[], view: View): Finding {
  const since = least(churns, (churn) => churn.since);
  const { terms, period, renewals } = heaviest(
    churns,
    (churn) => churn.terms.length,
    ({ lease }) => lease.id,
  );
  const leases = distinct(churns.map(({ lease }) => objectName(lease)));
  const holders = new Set(terms.map(({ holder }) => holder));
  const fills = cacheFills(client, since);
  const relists = requestsSince(fills, since);
  const listSeconds =
    sum(fills, (one) => (one.key.verb === 'list' ? one.recent(1)[0]!.duration * one.countSince(since) : 0)) /
    SECOND;
  const cost =
    relists > 0
      ? ` Starting again has cost ${count(relists, 'list')} of ${count(distinct(fills.map(({ key }) => key.resource)).length, 'resource')}.`
      : '';
  const story = holders.size === 1 ? 'loses and wins again' : `passes among ${holders.size} pods`;
  const series = gather(churns, (churn) => churn.renewals);
  const minute = view.now - MINUTE;
  const startUp = seriesSince(
    client.activities.filter((one) => !isRewrite(one) || isEvents(one)),
    minute,
  ).filter(
    (one) =>
      fillsCache(one) ||
      one.key.verb === 'watch' ||
      one.key.resource === '' ||
      isLeaderElection(one) ||
      isEvents(one.activity),
  );
  const pods = distinct(renewals.map(({ key }) => key.pod)).filter((name) => name !== '');
  const namespace = serviceAccountOf(client.account)?.namespace ?? '';
  return {
    key: client.id,
    series,
    since,
    period,
    longestGap: greatest(churns, ({ longestGap }) => longestGap),
    sideEffects: [
      ...startUp,
      ...aftermathOf(
        view,
        pods.map((name) => ({ namespace, name })),
        minute,
      ).filter(({ key }) => key.name !== ''),
    ],
    summary: `${who(client)} ${story} the lease ${listed(leases)} every ${duration(period)}.${cost}`,
    remedy:
      "A leader that misses its renewals exits. Read the log of the pod's previous run, and look for a memory limit, CPU throttling, a failing probe or a slow API server. If only the renewals are late, lengthen the lease duration and the renew deadline.",
    evidence: {
      leases,
      changes: terms.length,
      holders: holders.size,
      secondsWithoutLeader: Math.round(sum(terms, ({ vacancy }) => vacancy) / SECOND),
      relists,
      relistSeconds: roughly(listSeconds),
    },
  };
}

function forgetOldTerms(terms: Terms, now: number): void {
  for (const [lease, own] of Object.entries(terms)) {
    terms[lease] = own.filter(({ start }) => now - start <= HOUR).slice(-MOST_TERMS);
    if (terms[lease].length === 0) delete terms[lease];
  }
  for (const surplus of Object.keys(terms).sort().slice(MOST_LEASES)) delete terms[surplus];
}

export const leaderChurn = defineDetector({
  name: 'leader-churn',
  options,
  about: ({ minChanges }) => ({
    needs: ['writes'],
    restsOnAbsence: true,
    firesAfter: { rounds: minChanges + 1 },
  }),
  memory: (): Terms => ({}),
  reads: mayRenew,
  *detect(view, { minChanges }, terms, { due }) {
    const renewed = gather(due, ({ changed }) => changed.filter(renews));
    const leases = new Set(renewed.map(({ object }) => object).filter((object) => object !== null));
    for (const lease of leases) {
      const begun = newTerms(lease.writes.filter(renews), view);
      if (begun.length > 0) terms[lease.id] = [...(terms[lease.id] ?? []), ...begun];
    }
    forgetOldTerms(terms, view.now);

    // Renewals go on after the churn has ended, so only a new term is news.
    const hasNewTerm = (lease: ApiObject) => (terms[lease.id]?.at(-1)?.start ?? 0) >= view.now - MINUTE;
    const churns = [...leases]
      .filter(hasNewTerm)
      .flatMap((lease) => churnOf(lease, terms[lease.id]!, view, minChanges) ?? []);
    for (const [client, own] of groupBy(churns, (churn) => churn.client)) yield describe(client, own, view);
  },
});
