import type { Precedence } from '../anomalies/precedence';
import { type AnomalyRecord, isLoud } from '../anomalies/record';
import type { Activity, Series, View } from '../detector/view';
import type { NormalLookup } from '../normal/normal-traffic';
import { resourceName, seriesKey } from '../requests/series-key';
import { isSlow } from '../slow/key';
import { MINUTE } from '../time';
import { type Account, expectedFor, largestFirst } from './account';
import { Progress, PROGRESS_REASONS } from './progress';

const MOST_UNEXPLAINED_CALLS = 100;
const MOST_FAULTY_CALLS = 500;
const BULK = { series: 100, sample: 20 };
/** How often a lasting fault is searched for series that it has taken in since it opened. */
const RECOUNT_EVERY = 10 * MINUTE;

type OwnerOf = (series: Series) => AnomalyRecord | undefined;
/** Told of all requests that are booked as faults. `time` lies in their minute. */
export type OnFault = (series: Series, time: number, requests: number) => void;

/** Books one minute's requests as faults, expected or unexplained, once the detectors have run. */
export class Accountant {
  /** After `book`: the server's time for each anomaly that had a request. */
  readonly serverTimes = new Map<AnomalyRecord, number>();
  private readonly progress: Progress;
  /** This minute's requests by reason. */
  private readonly expected = new Map<string, number>();
  private hasNewCalls = false;

  constructor(
    private readonly account: Account,
    private readonly view: View,
    private readonly normal: NormalLookup,
    private readonly horizon: number,
    private readonly onFault?: OnFault,
  ) {
    this.progress = new Progress(view);
  }

  book(precedence: Precedence): void {
    const { account, view } = this;
    for (const activity of view.changed) this.bookActivity(activity, precedence.ownersIn(activity));

    for (const [reason, requests] of this.expected) this.bookExpected(reason, requests);

    if (view.now % RECOUNT_EVERY === 0) this.forgetOldTrouble();
    if (this.hasNewCalls && Object.keys(account.unexplainedCalls).length > 2 * MOST_UNEXPLAINED_CALLS) {
      account.unexplainedCalls = Object.fromEntries(largestFirst(account).slice(0, MOST_UNEXPLAINED_CALLS));
    }
  }

  private forgetOldTrouble(): void {
    const { faultyCalls } = this.account;
    for (const id in faultyCalls)
      if (faultyCalls[id]!.until < this.view.now - this.horizon) delete faultyCalls[id];
  }

  private bookActivity(activity: Activity, ownerOf: OwnerOf | undefined): void {
    const minute = this.view.now - MINUTE;
    let faults = 0;
    let unexplained = 0;
    let faultsSince = Infinity;
    const isBulk = ownerOf === undefined && this.bookRoutine(activity);
    for (const series of isBulk ? activity.failed : activity.changed) {
      const requests = series.requestsInMinute;
      const owner = ownerOf?.(series);
      if (owner) this.serverTimes.set(owner, (this.serverTimes.get(owner) ?? 0) + series.serverTimeInMinute);
      // What is only listed may be healthy, so it is a fault only if nothing else explains it. A slow fault is listed for being cheap.
      const reason =
        owner && (isLoud(owner) || (isSlow(owner) && owner.quiet !== null))
          ? undefined
          : (this.normal.shapeOf(series)?.name ?? this.progress.reasonOf(series));
      if (reason !== undefined) {
        this.expect(reason, requests);
      } else if (owner) {
        faults += requests;
        faultsSince = Math.min(faultsSince, owner.openedAt);
        this.onFault?.(series, minute, requests);
      } else {
        unexplained += requests;
      }
    }
    if (faults > 0) this.bookFaults(activity, faults, faultsSince, ownerOf!);
    if (unexplained > 0) this.bookUnexplained(activity, unexplained);
  }

  /**
   * Books all the successes of a large activity, such as 5,000 nodes' heartbeats, without visiting each series.
   * None may be faster than the row allows or repeat a version, and a sample must meet the row's other conditions.
   */
  private bookRoutine(activity: Activity): boolean {
    if (activity.changedCount < BULK.series || activity.repeatedVersions > 0) return false;
    const sample = activity.sampleOfChanged(BULK.sample).filter(({ outcome }) => outcome === 'success');
    const row = sample[0] && this.normal.shapeOf(sample[0]);
    if (!row?.isRoutine || activity.mostInMinute > row.perMinute) return false;
    if (!sample.every((series) => this.normal.shapeOf(series) === row)) return false;
    this.expect(row.name, activity.requestsInMinute - activity.failedInMinute);
    return true;
  }

  private expect(reason: string, requests: number): void {
    this.expected.set(reason, (this.expected.get(reason) ?? 0) + requests);
  }

  private bookExpected(reason: string, requests: number): void {
    this.account.expected[reason] = expectedFor(this.account, reason) + requests;
  }

  /** A detector needs some minutes to be sure, so a fault also takes back its requests from before that. */
  private bookFaults(activity: Activity, requests: number, since: number, ownerOf: OwnerOf): void {
    const { account } = this;
    const { now } = this.view;
    const entry = account.faultyCalls[activity.id];
    const known = entry && entry.until >= now - this.horizon - MINUTE ? entry : undefined;
    account.faults += requests;
    if (!entry && Object.keys(account.faultyCalls).length >= MOST_FAULTY_CALLS) return;

    const isNewTrouble = known === undefined || known.until <= since;
    let booked = requests + (isNewTrouble ? 0 : known.requests);
    const mayHaveSpread =
      Math.floor(now / RECOUNT_EVERY) !== Math.floor((known?.until ?? 0) / RECOUNT_EVERY) &&
      activity.id in account.unexplainedCalls;
    if ((isNewTrouble || mayHaveSpread) && activity.countSince(since) > booked)
      booked += this.takeBack(activity, booked, ownerOf);
    account.faultyCalls[activity.id] = { requests: booked, until: now };
  }

  /** Moves the activity's earlier requests that its anomalies own into `faults`, and returns how many. */
  private takeBack(activity: Activity, booked: number, ownerOf: OwnerOf): number {
    const { account } = this;
    const owned = activity.series.flatMap((series) => {
      const since = ownerOf(series)?.openedAt;
      return since === undefined ? [] : [{ series, since }];
    });
    const earlier = owned.reduce((sum, { series, since }) => sum + series.countSince(since), -booked);
    if (earlier <= 0) return 0;

    // What each was booked as is not kept. It was unexplained, or fitted a row for this call, or passed as progress.
    const unexplained = Math.min(earlier, account.unexplainedCalls[activity.id]?.requests ?? 0);
    if (unexplained > 0) this.bookUnexplained(activity, -unexplained);
    let moved = unexplained;
    for (const reason of [...this.normal.rowsOf(activity).map(({ name }) => name), ...PROGRESS_REASONS]) {
      const requests = Math.min(earlier - moved, expectedFor(account, reason));
      if (requests > 0) this.bookExpected(reason, -requests);
      moved += requests;
    }
    account.faults += moved;

    let untold = moved;
    for (const { series, since } of this.onFault ? owned : []) {
      series.eachMinuteSince(since, (minute, count) => {
        const requests = (minute + 1) * MINUTE < this.view.now ? Math.min(count, untold) : 0;
        if (requests > 0) this.onFault!(series, minute * MINUTE, requests);
        untold -= requests;
      });
    }
    return moved;
  }

  private bookUnexplained(activity: Activity, requests: number): void {
    const { account } = this;
    const { client, verb } = activity;
    this.hasNewCalls ||= !(activity.id in account.unexplainedCalls);
    const entry = (account.unexplainedCalls[activity.id] ??= {
      user: client.account,
      agent: client.product,
      call: `${verb} ${resourceName(seriesKey(activity, 'non-resource URLs'))}`,
      requests: 0,
    });
    entry.requests += requests;
    account.unexplained += requests;
    if (entry.requests === 0) delete account.unexplainedCalls[activity.id];
  }
}
