import { toAnomaly } from '../anomalies/record';
import { HourRecorder } from '../hours/hour-recorder';
import { NO_OWNER } from '../hours/spending';
import { BEFORE_TIME } from '../minutes/clock';
import { type LoggedSpans, wasLogged, withMinute } from '../minutes/logged-spans';
import type { MinuteTable } from '../minutes/minute-table';
import type { PendingMinutes } from '../minutes/pending-minutes';
import { RequestCounter } from '../minutes/request-counter';
import { DEFAULT_NORMAL } from '../normal/normal-traffic';
import type { Anomaly, ClusterReport } from '../report';
import { MINUTE } from '../time';
import { keepHandlesOf } from '../windows/handle-cache';
import type { History } from '../windows/history';
import { CHECKPOINT_VERSION, type EngineCheckpoint, type JudgedState } from './checkpoint';
import { countNodes, summariseClients } from './client-summary';
import { ClusterMemory } from './cluster-memory';
import { Evaluation } from './evaluation';
import { LatencyTotals } from './latency';
import { MinuteFold } from './minute-fold';
import { OverBudgetPeriod } from './over-budget-period';
import type { EngineConfig, EngineSettings } from './settings';
import { summariseCluster } from './summary';
import type { Totals } from './totals';

/** Counts and evaluates one cluster's minutes, oldest first. It knows nothing of when their events arrived. */
export class Judge {
  readonly memory: ClusterMemory;
  readonly overBudget: OverBudgetPeriod;
  evaluation: Evaluation;
  hours: HourRecorder;
  sealed: number;
  /** The last minute in the windows. It trails `sealed` only during a replay. */
  folded = BEFORE_TIME;
  private readonly settings: EngineSettings;
  private readonly counter: RequestCounter;
  private readonly pending: PendingMinutes;
  private readonly history: History;
  private readonly restored: Pick<EngineCheckpoint, 'clients' | 'nodes'>;
  private latency: LatencyTotals;
  private logged: LoggedSpans;

  constructor(
    private readonly name: string,
    config: EngineConfig,
    stored: EngineCheckpoint,
    private readonly isWholeLog: boolean,
  ) {
    const settings = (this.settings = config.settings);
    const normal = () => config.normal ?? DEFAULT_NORMAL;
    this.counter = new RequestCounter(settings.horizonMinutes, { logsStarts: stored.logsStarts, isWholeLog });
    this.memory = new ClusterMemory(name, settings, this.counter, normal);
    this.pending = this.memory.pending;
    this.history = this.memory.history;
    this.evaluation = new Evaluation(name, () => config.detectorsFor(name), settings, stored, normal);
    this.latency = new LatencyTotals(stored.latency);
    this.hours = new HourRecorder(() => config.ownersFor?.(name) ?? NO_OWNER, stored.hours);
    this.overBudget = new OverBudgetPeriod(settings, isWholeLog, stored.shortage);
    this.restored = { clients: stored.clients, nodes: stored.nodes };
    this.logged = stored.logged;
    this.sealed = stored.sealedMinute;
  }

  get totals(): Totals {
    return this.evaluation.totals;
  }

  /** Shares its parts with this judge. */
  get state(): JudgedState {
    return {
      version: CHECKPOINT_VERSION,
      sealedMinute: this.sealed,
      logsStarts: this.counter.logsStarts,
      logged: this.logged,
      latency: this.latency.stored,
      hours: this.hours.stored,
      shortage: this.overBudget.stored,
      ...this.evaluation.stored,
    };
  }

  /** Evaluates a pending minute for good. Returns the resolved anomalies that leave the report. */
  seal(minute: number, isInTail: boolean, isLast = false): Anomaly[] {
    const retired = this.evaluate(minute, this.sealed, isInTail, isLast);
    this.sealed = minute;
    this.logged = withMinute(this.logged, minute);
    this.release(minute);
    return retired;
  }

  /** Puts a replayed minute that was sealed before back into the windows. */
  refill(minute: number): void {
    this.fold(minute, undefined);
    this.history.endMinute();
    this.release(minute);
  }

  finishRefill(): void {
    if (this.sealed !== BEFORE_TIME) this.history.beginMinute((this.folded = this.sealed));
    this.counter.forgetBefore(this.sealed - this.settings.horizonMinutes);
  }

  /** The report as it would be after sealing these pending minutes. It changes nothing. */
  describeAfter(minutes: readonly number[], strays: readonly number[], closedMinute: number): ClusterReport {
    const { evaluation, latency, hours } = this;
    this.evaluation = evaluation.copy();
    this.latency = new LatencyTotals(latency.stored);
    this.hours = hours.beginTrial();
    const undoHistory = this.history.beginTrial();
    const undoCounter = this.counter.beginTrial(this.sealed);
    minutes.forEach((minute, at) =>
      this.evaluate(minute, minutes[at - 1] ?? this.sealed, minute > closedMinute),
    );
    for (const minute of strays) this.countStray(minute)(this.totals);
    const report = this.describe();
    undoHistory();
    undoCounter();
    hours.endTrial(this.hours);
    this.evaluation = evaluation;
    this.latency = latency;
    this.hours = hours;
    return report;
  }

  /** Whether the log held this sealed minute, so long ago that its ids are gone. */
  hasForgotten(minute: number): boolean {
    return !this.counter.remembers(minute) && wasLogged(this.logged, minute);
  }

  /** Folds in events of a sealed minute; without `hours`, only into the windows. Undefined if all are repeats. */
  countLate(table: MinuteTable, hours?: HourRecorder): MinuteFold | undefined {
    const fold = new MinuteFold(table, this.history, hours && this.latency, hours);
    const hasNews = this.counter.countLate(table, fold);
    this.history.endMinute();
    return hasNews ? fold : undefined;
  }

  /** Returns the function that adds the minute's requests to totals. */
  countStray(minute: number): (totals: Totals) => void {
    const table = this.pending.read(minute);
    const fold = new MinuteFold(table, undefined, undefined);
    new RequestCounter(this.settings.horizonMinutes).count(minute, table, fold);
    return (totals) => {
      const { version, versionSeen } = totals;
      fold.addTo(totals);
      Object.assign(totals, { version, versionSeen });
    };
  }

  clientsAndNodes(): Pick<EngineCheckpoint, 'clients' | 'nodes'> {
    if (!this.history.total.isVisible) return this.restored;
    return { clients: summariseClients(this.history), nodes: countNodes(this.history) };
  }

  describe(): ClusterReport {
    const { totals, anomalies, detectorErrors } = this.evaluation.stored;
    return {
      cluster: {
        ...summariseCluster(this.name, totals, { ...this.clientsAndNodes(), detectorErrors }),
        ...this.overBudget.describe(this.name, this.sealed),
        latency: this.latency.stored,
        spending: this.hours.spending,
      },
      anomalies: anomalies
        .map((record) => toAnomaly(this.name, record))
        .sort((a, b) => (a.id < b.id ? -1 : 1)),
    };
  }

  private release(minute: number): void {
    this.folded = minute;
    this.pending.remove(minute);
    this.counter.forgetBefore(minute - this.settings.horizonMinutes);
    this.memory.floods.forgetBefore(minute);
    this.memory.tidy();
  }

  /** Silence in the tail resolves nothing, as punctual events may still be on their way. */
  private evaluate(minute: number, previous: number, isInTail: boolean, isLast = false): Anomaly[] {
    this.detect(minute, isInTail, isLast);
    const retired = isInTail ? [] : this.evaluation.passTime(minute, previous);
    return retired.map((record) => toAnomaly(this.name, record));
  }

  private fold(minute: number, latency: LatencyTotals | undefined, hours?: HourRecorder): MinuteFold {
    const table = this.pending.read(minute);
    this.history.beginMinute(minute);
    const fold = new MinuteFold(table, this.history, latency, hours);
    this.counter.count(minute, table, fold);
    if (table.foldedNames) this.overBudget.note(minute);
    return fold;
  }

  private detect(minute: number, isInTail: boolean, isLast: boolean): void {
    const { evaluation, totals } = this;
    this.hours.beginMinute(minute, () => (this.isWholeLog ? [] : this.describe().anomalies));
    const fold = this.fold(minute, this.latency, this.hours);
    fold.addTo(totals);
    totals.minutes++;
    // A long call's end may be all that the minute holds, and its start says nothing of when the log began.
    totals.firstSeen ??= Number.isFinite(fold.firstTime)
      ? Math.max(fold.firstTime, minute * MINUTE)
      : minute * MINUTE;
    totals.lastSeen = Math.max(fold.lastTime, minute * MINUTE);
    evaluation.detect(minute, this.history, isInTail, this.hours.addFaults, isLast);
    this.history.endMinute();
    // Whole logs do not take turns. And a scan may never yield, so even a weak reference would keep every cluster.
    if (!this.isWholeLog) keepHandlesOf(this.history);
  }
}
