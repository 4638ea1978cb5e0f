import { Accountant, type OnFault } from '../accounting/accountant';
import { AnomalyStore } from '../anomalies/anomaly-store';
import { isMostly, type DetectorRank } from '../anomalies/precedence';
import { anomalyId, type AnomalyRecord } from '../anomalies/record';
import { measureServerTime } from '../anomalies/server-time';
import { Upkeep } from '../anomalies/upkeep';
import { Causes } from '../causes/causes';
import type { NoteStore } from '../causes/note-store';
import { checked } from '../detector/check-finding';
import { type ConfiguredDetector, describeDetector, type Pass } from '../detector/detector';
import type { Activity, Series, View } from '../detector/view';
import { Inherited } from '../migrations/inherited';
import type { NormalTraffic } from '../normal/normal-traffic';
import type { ClusterSummary } from '../report';
import { detectSlowFaults } from '../slow/slow-anomalies';
import { DAY, MINUTE } from '../time';
import type { History } from '../windows/history';
import { LogWitness } from '../witness/witness';
import type { EngineCheckpoint } from './checkpoint';
import { isResting, isTimeForSymptoms } from './resting';
import { Router } from './routing';
import type { EngineSettings } from './settings';
import { markApproximate, type Totals } from './totals';

/** A longer hole in the log is an outage of the log, in which a loop may well have run. */
const LONGEST_BELIEVED_GAP_MINUTES = 5;
const LONGEST_ERROR_MESSAGE = 300;
const STRAY_START = { minutes: 5, age: 30 * DAY };

type Stored = Pick<
  EngineCheckpoint,
  'totals' | 'anomalies' | 'retiredEpisodes' | 'journal' | 'memory' | 'slow' | 'detectorErrors'
>;

/** What every detector's run in one minute shares. */
interface Minute {
  readonly view: View;
  readonly upkeep: Upkeep;
  readonly inherited: Inherited;
  readonly isTail: boolean;
  readonly isDeclared: (series: Series) => boolean;
}

/** Runs the detectors over a cluster's windows, and holds all that comes of it. */
export class Evaluation {
  readonly totals: Totals;
  readonly causes: Causes;
  private readonly store: AnomalyStore;
  private readonly memory: Map<string, unknown>;
  private slow: Stored['slow'];
  /** Of the minute that was evaluated last. */
  private view: View | undefined;
  private detectorErrors: ClusterSummary['detectorErrors'];

  /** `detectors` and `normal` are asked again each minute, so that a new config takes effect. */
  constructor(
    private readonly cluster: string,
    private readonly detectors: () => readonly ConfiguredDetector[],
    private readonly settings: EngineSettings,
    stored: Stored,
    private readonly normal: () => NormalTraffic,
    notes?: NoteStore,
  ) {
    this.totals = stored.totals;
    this.causes = new Causes(settings.horizonMinutes, stored.journal, notes);
    this.store = new AnomalyStore(settings, stored.anomalies, stored.retiredEpisodes);
    this.memory = new Map(Object.entries(stored.memory));
    this.slow = stored.slow;
    this.detectorErrors = stored.detectorErrors;
  }

  /** Shares its parts with this evaluation. */
  get stored(): Stored {
    const { totals, detectorErrors } = this;
    return {
      totals,
      anomalies: this.store.records,
      retiredEpisodes: this.store.retiredEpisodes,
      journal: this.causes.journal.stored,
      memory: Object.fromEntries(this.memory),
      slow: this.slow,
      detectorErrors,
    };
  }

  get undoneIds(): string[] {
    return [...this.store.undone.values()].map((cause) => anomalyId(this.cluster, cause)).sort();
  }

  copy(): Evaluation {
    const stored = structuredClone(this.stored);
    return new Evaluation(
      this.cluster,
      this.detectors,
      this.settings,
      stored,
      this.normal,
      this.causes.notes,
    );
  }

  /** In a log's tail, the words and figures of every anomaly are brought up to date. */
  detect(minute: number, history: History, isTail = false, onFault?: OnFault, isLast = false): void {
    const { store } = this;
    const detectors = this.detectors();
    const router = Router.for(detectors);
    const { ranks } = router;
    store.beginMinute(router.ranksByName);
    const inherited = new Inherited(store.records);
    this.skipStrayStart(minute, history);

    const now = (minute + 1) * MINUTE;
    const normal = this.normal().at(now);
    let running = ranks[0]!;
    const logStart = this.totals.firstSeen ?? minute * MINUTE;
    const {
      total,
      clients,
      groups: { activitiesOn },
    } = history;
    const windows = { now, logStart, total, clients, activitiesOn };
    const witness = new LogWitness(windows, this.totals, (series) => store.isFault(series));
    witness.observe();
    const view: View = {
      now,
      logStart,
      total,
      clients,
      activitiesOn,
      witness,
      isLast,
      longestPause: undefined,
      cluster: this.cluster,
      version: this.totals.version,
      changed: history.changed,
      isExplained: (series) => store.precedence.isExplained(series, running),
      isClaimed: (series) => store.precedence.isClaimed(series, running),
      isExpected: (series) => normal.shapeOf(series) !== undefined,
      normalShapeOf: normal.shapeOf,
    };
    this.view = view;
    this.causes.observe(view);
    isTail ||= this.totals.needsReview === true;
    delete this.totals.needsReview;
    const upkeep = new Upkeep(store, view, isTail);
    const due = router.route(history.changed, now, !isTail);
    const shared = { view, upkeep, inherited, isTail, isDeclared: normal.isDeclared };
    detectors.forEach((configured, rank) => {
      running = ranks[rank]!;
      try {
        this.run(configured, running, due[rank]!, shared);
      } catch (error) {
        this.noteError(running.name, error);
      }
    });
    upkeep.finish();
    const onError = this.noteError.bind(this);
    const { isDeclared } = normal;
    this.slow = detectSlowFaults(this.slow, {
      view,
      store,
      detectors,
      ranks,
      normal: this.normal(),
      isDeclared,
      onError,
    });
    if (store.isCapped) markApproximate(this.totals, 'anomalies-capped');
    const horizon = this.settings.horizonMinutes * MINUTE;
    const accountant = new Accountant(this.totals.account!, view, normal, horizon, onFault);
    accountant.book(store.precedence);
    measureServerTime(store.records, accountant.serverTimes, history.serverTimeInMinute, this.settings);
  }

  /** Resolves what has been silent for long enough. Returns the records that are no longer kept. */
  passTime(minute: number, previousMinute: number): AnomalyRecord[] {
    const elapsed = Math.min(minute - previousMinute, LONGEST_BELIEVED_GAP_MINUTES) * MINUTE;
    return this.store.passTime(elapsed, this.view!);
  }

  /** A few events dated long before the rest, as by a clock that starts in 1970, are not when the log began. */
  private skipStrayStart(minute: number, { total }: History): void {
    const { totals } = this;
    if (totals.minutes > STRAY_START.minutes || minute * MINUTE - totals.firstSeen! < STRAY_START.age) return;
    totals.firstSeen = Math.max(total.runStart(Infinity), minute * MINUTE);
    totals.minutes = 1;
  }

  private run(
    configured: ConfiguredDetector,
    ranked: DetectorRank,
    routed: readonly Activity[],
    minute: Minute,
  ): void {
    const { detector, options } = configured;
    const { view, upkeep, inherited } = minute;
    const { name } = detector;
    const reviews = upkeep.reviewsOf(name);
    const lost = detector.isCounted ? upkeep.lostBy(name) : undefined;
    const due = lost ? [...new Set([...routed, ...lost])] : routed;
    if (detector.reads && due.length + reviews.length === 0) return;
    const isDeclared = ranked.mergesIntoEarlier ? minute.isDeclared : () => false;
    // A symptom is looked at now and then, in case it has outgrown the anomaly that explains it.
    const isSymptom = (series: Series) =>
      ranked.mergesIntoEarlier && !isTimeForSymptoms(series, view.now) && view.isClaimed(series);
    const mayWait = (series: Series) =>
      (!lost?.has(series.activity) && isResting(series, view.now, detector.looksEvery)) || isSymptom(series);
    const mayRest = detector.isCounted === true && !minute.isTail;
    const pass: Pass = {
      due,
      reviews,
      basisOf: (key) => upkeep.basisOf(name, key),
      isCounted: (series) => upkeep.has(name, series) || (mayRest && mayWait(series)),
      isDeclared,
    };
    if (detector.memory && !this.memory.has(name)) this.memory.set(name, detector.memory());
    for (const result of detector.detect(view, options, this.memory.get(name), pass)) {
      if ('undoneAt' in result) {
        this.store.undo(name, result);
        continue;
      }
      const finding = checked(result);
      if (isMostly(finding, isDeclared)) continue;
      const known = inherited.rename(name, finding);
      const record = known && this.store.report({ ...ranked, name: known.detector }, known.finding, view);
      if (record === undefined) continue;
      if (detector.isCounted) upkeep.confirm(record, finding);
      this.causes.attribute(record, finding, view, ranked.neverMerges);
      if (detector.about && record.detector === name)
        record.about = describeDetector(configured, record.kind);
    }
  }

  private noteError(detector: string, error: unknown): void {
    const message = (error instanceof Error ? error.message : String(error)).slice(0, LONGEST_ERROR_MESSAGE);
    const count = (this.detectorErrors.find((entry) => entry.detector === detector)?.count ?? 0) + 1;
    const others = this.detectorErrors.filter((entry) => entry.detector !== detector);
    this.detectorErrors = [...others, { detector, message, count }].sort((a, b) =>
      a.detector < b.detector ? -1 : 1,
    );
  }
}
