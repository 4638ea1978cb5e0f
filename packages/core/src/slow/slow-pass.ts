// The longer time scale. Twice an hour, slow calls are added to their threads, and the rules read those.
import type { ConfiguredDetector, Finding, Pass } from '../detector/detector';
import type { Activity, Series, View } from '../detector/view';
import { isBuiltIn } from '../features/callers';
import { allActivities } from '../features/calls';
import { creates } from '../features/life-cycle';
import { greatest, groupBy, least, sum } from '../features/lists';
import { familyOf, isGenerated } from '../features/names';
import { activeMinutes } from '../features/pace';
import type { NormalTraffic } from '../normal/normal-traffic';
import { findingsOf, laidOutAsRule } from '../rules/judge';
import type { Rule, SlowRun } from '../rules/rule';
import { DAY, HOUR, MINUTE } from '../time';
import { SLOW_KEY } from './key';
import { LongWindows } from './long-view';
import { extended, hasEnded, roundsIn, sample, type Thread, withContext } from './thread';

const EVERY = 30 * MINUTE;
/** What is active in more minutes of an hour than this shows in the minute windows. */
const MOST_MINUTES_AN_HOUR = 12;
/** In an activity with more requests in an hour, only names that come again are looked at. */
const MOST_REQUESTS_AN_HOUR = 2500;
const MOST_THREADS = { ofDetector: 120, ofActivity: 60 };
/** Long enough for a schedule that runs on one day of the week. */
const WAIT = 8 * DAY;
/** Three rounds show a cadence, and no rule asks for fewer. */
const FEWEST_ROUNDS = 3;

/** It is stored in checkpoints. */
export interface SlowMemory {
  /** Requests before this time have been sampled. */
  readonly until: number;
  /** As JSON, which needs no copying. */
  readonly threads: string;
}

export const isSlowPassDue = (memory: SlowMemory | undefined, { now, logStart }: View) =>
  now - logStart > EVERY && Math.floor(now / EVERY) !== Math.floor((memory?.until ?? 0) / EVERY);

/** A loop may make its object under a new name each time. */
function threadIdOf(series: Series): string {
  const { activity, key } = series;
  const isRenamed = creates(series) || (key.code >= 400 && isGenerated(key.name));
  return `${activity.id} ${key.code} ${key.impersonated} ${key.namespace}/${isRenamed ? familyOf(key.name) : key.name}`;
}

function combined(runs: readonly SlowRun[]): SlowRun {
  return {
    ...runs[0]!,
    since: least(runs, ({ since }) => since),
    lastSeen: greatest(runs, ({ lastSeen }) => lastSeen),
    requests: sum(runs, ({ requests }) => requests),
  };
}

/** One pass over one cluster. */
export class SlowPass {
  private readonly from: number;
  private readonly earlier: Map<string, Thread[]>;
  private readonly kept: Thread[] = [];

  /** `isTaken` says whether an anomaly of the minute scale has the series, or the config excuses it. */
  constructor(
    memory: SlowMemory | undefined,
    private readonly view: View,
    private readonly normal: NormalTraffic,
    private readonly isTaken: (series: Series) => boolean,
  ) {
    this.from = memory?.until ?? 0;
    this.earlier = groupBy(JSON.parse(memory?.threads ?? '[]') as Thread[], ({ detector }) => detector);
  }

  get memory(): SlowMemory {
    return { until: this.view.now, threads: JSON.stringify(this.kept) };
  }

  /** Brings a detector's threads up to date, and gives what its slow rule finds in them, with the view of those. */
  run({ detector, options }: ConfiguredDetector, rule: Rule): { findings: Finding[]; view: View } {
    const threads = this.sampled(detector.name, rule);
    const windows = new LongWindows(this.view, this.normal);
    const threadOf = new Map<Series, Thread>();
    for (const thread of threads.filter(({ samples }) => roundsIn(samples).length >= FEWEST_ROUNDS)) {
      for (const series of windows.add(thread)) threadOf.set(series, thread);
      for (const others of thread.context) windows.add(others);
    }
    const view = windows.view();
    const pass: Pass = {
      due: view.changed,
      reviews: [],
      basisOf: () => undefined,
      isCounted: () => false,
      isDeclared: () => false,
    };
    const suspects = ({ series }: Activity) => series.filter((one) => threadOf.has(one));
    const unhurried = laidOutAsRule({ ...rule, suspects });

    const faulty = new Set<Thread>();
    const findings = findingsOf([unhurried], view, options, detector.memory?.(), pass).flatMap((finding) => {
      const own = [...new Set(finding.series.flatMap((series) => threadOf.get(series) ?? []))];
      const weighed = own.length > 0 && rule.overHours!.weigh(finding, combined(own.map(({ run }) => run)));
      if (!weighed || this.isInDoubt(finding, own)) return [];
      for (const thread of own) faulty.add(thread);
      // What answers a slow fault is not remembered, and a pass must come before the anomaly could resolve.
      const longestGap = Math.max(finding.longestGap ?? 0, EVERY);
      return [{ ...finding, ...weighed, key: SLOW_KEY + finding.key, sideEffects: [], longestGap }];
    });
    this.kept.push(...threads.map((thread) => ({ ...thread, isFaulty: faulty.has(thread) })));
    return { findings, view };
  }

  /** A stop rests on absence. Once it has been shown, a later gap in the log does not undo it. */
  private isInDoubt(
    { key, lasting, series, since, period = EVERY }: Finding,
    own: readonly Thread[],
  ): boolean {
    if (!lasting || own.some(({ isFaulty }) => isFaulty)) return false;
    const absence = { id: key, series, users: [series[0]!.key.user], since, needed: 3 * period, period };
    return this.view.witness.doubtOf(absence) !== undefined;
  }

  private sampled(detector: string, rule: Rule): Thread[] {
    const { view, from } = this;
    const { rounds, context, awaitsMore = false } = rule.overHours!;
    const isWanted = (thread: Thread) =>
      awaitsMore
        ? thread.isFaulty === true || view.now - thread.run.lastSeen < WAIT
        : !hasEnded(thread, view.now - EVERY);
    const threads = new Map(
      (this.earlier.get(detector) ?? []).filter(isWanted).map((thread) => [thread.id, thread]),
    );
    const fresh: Thread[] = [];
    const heard = new Map<string, readonly Series[]>();
    for (const activity of this.activitiesFor(rule)) {
      let room = MOST_THREADS.ofActivity;
      for (const [id, group] of [...groupBy(this.slowSeriesOf(activity, rule), threadIdOf)].sort(
        ([a], [b]) => (a < b ? -1 : 1),
      )) {
        const old = threads.get(id);
        const latest = group.filter(({ lastSeen }) => lastSeen >= from);
        if (latest.length === 0) continue;
        heard.set(id, latest);
        const isFast = activeMinutes(group, view.now - HOUR).length > MOST_MINUTES_AN_HOUR;
        if (isFast || latest.some(this.isTaken)) {
          threads.delete(id);
        } else if (old) {
          threads.set(id, { id, detector, ...extended(old, sample(latest, from), rounds) });
        } else if (room > 0 && activeMinutes(group, -Infinity).length > 1) {
          const thread = { id, detector, ...extended(undefined, sample(group, -Infinity), rounds) };
          if (roundsIn(thread.samples).length > 1 && room-- > 0) fresh.push(thread);
        }
      }
    }

    // A thread that has been judged to its end and found healthy makes room first.
    const isCleared = (one: Thread) =>
      !one.isFaulty && (awaitsMore ? hasEnded(one, view.now - HOUR) : roundsIn(one.samples).length >= rounds);
    const known = [...threads.values()];
    const inOrder = [...known.filter((one) => !isCleared(one)), ...fresh, ...known.filter(isCleared)];
    return inOrder.slice(0, MOST_THREADS.ofDetector).map((thread) => {
      const group =
        heard.get(thread.id) ?? (awaitsMore ? new LongWindows(view, this.normal).add(thread) : undefined);
      return group ? withContext(thread, context(group, view), view.now) : thread;
    });
  }

  /** Empty unless one of them has a new request. These tests need no series' key, which is costly to make. */
  private slowSeriesOf(activity: Activity, rule: Rule): Series[] {
    const { view, from } = this;
    const fewest = activity.countSince(view.now - HOUR) > MOST_REQUESTS_AN_HOUR ? 2 : 1;
    const slow = (rule.pool?.(activity, view) ?? activity.series).filter(
      (one) => one.hasAtLeast(fewest) && one.activeMinutesSince(view.now - HOUR) <= MOST_MINUTES_AN_HOUR,
    );
    return slow.some(({ lastSeen }) => lastSeen >= from)
      ? slow.filter((one) => rule.series?.(one) ?? true)
      : [];
  }

  private activitiesFor(rule: Rule): Activity[] {
    const { view, from } = this;
    return allActivities(view)
      .filter(
        (activity) =>
          activity.lastSeen >= from &&
          (rule.clients?.includes(activity.client.class) ?? !isBuiltIn(activity.client)) &&
          rule.calls(activity),
      )
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  }
}
