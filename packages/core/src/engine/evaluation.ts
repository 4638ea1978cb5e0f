import { Ledger } from '../anomalies/ledger';
import { anomalyId, type AnomalyRecord } from '../anomalies/record';
import type { ConfiguredDetector, Finding } from '../detector/detector';
import type { View } from '../detector/view';
import { type ClusterSummary, SEVERITIES } from '../report';
import { MINUTE } from '../time';
import type { History } from '../windows/history';
import type { EngineCheckpoint } from './checkpoint';
import type { EngineSettings } from './settings';
import { markApproximate, type Totals } from './totals';

/** A longer hole in the log is an outage of the log, in which a loop may well have run. */
const LONGEST_BELIEVED_GAP_MINUTES = 5;
const LONGEST_ERROR_MESSAGE = 300;

type Stored = Pick<EngineCheckpoint, 'totals' | 'anomalies' | 'memory' | 'detectorErrors'>;

/** Runs the detectors over a cluster's windows, and holds all that comes of it. */
export class Evaluation {
  readonly totals: Totals;
  private readonly ledger: Ledger;
  private readonly memory: Map<string, unknown>;
  private detectorErrors: ClusterSummary['detectorErrors'];

  constructor(
    private readonly cluster: string,
    private readonly detectors: readonly ConfiguredDetector[],
    private readonly settings: EngineSettings,
    stored: Stored,
  ) {
    this.totals = stored.totals;
    this.ledger = new Ledger(settings, stored.anomalies);
    this.memory = new Map(Object.entries(stored.memory));
    this.detectorErrors = stored.detectorErrors;
  }

  /** Shares its parts with this evaluation. */
  get stored(): Stored {
    const { totals, detectorErrors } = this;
    return {
      totals,
      anomalies: this.ledger.records,
      memory: Object.fromEntries(this.memory),
      detectorErrors,
    };
  }

  get undoneIds(): string[] {
    return [...this.ledger.undone.values()].map((cause) => anomalyId(this.cluster, cause)).sort();
  }

  copy(): Evaluation {
    return new Evaluation(this.cluster, this.detectors, this.settings, structuredClone(this.stored));
  }

  detect(minute: number, history: History): void {
    let running = '';
    let clients: View['clients'] | undefined;
    const view: View = {
      cluster: this.cluster,
      version: this.totals.version,
      now: (minute + 1) * MINUTE,
      logStart: this.totals.firstSeen ?? minute * MINUTE,
      total: history.total,
      changed: history.changed,
      get clients() {
        return (clients ??= history.clients);
      },
      isExplained: (series) => this.ledger.isExplained(series, running),
    };
    for (const configured of this.detectors) {
      running = configured.detector.name;
      try {
        this.run(configured, view);
      } catch (error) {
        this.noteError(running, error);
      }
    }
    if (this.ledger.isCapped) markApproximate(this.totals, 'anomalies-capped');
  }

  /** Resolves what has been silent for long enough. Returns the records that are no longer kept. */
  passTime(minute: number, previousMinute: number): AnomalyRecord[] {
    const elapsed = Math.min(minute - previousMinute, LONGEST_BELIEVED_GAP_MINUTES) * MINUTE;
    return this.ledger.passTime(elapsed, (minute + 1) * MINUTE);
  }

  private run({ detector, options }: ConfiguredDetector, view: View): void {
    if (detector.memory && !this.memory.has(detector.name)) this.memory.set(detector.name, detector.memory());
    for (const result of detector.detect(view, options, this.memory.get(detector.name))) {
      if ('undoneAt' in result) this.ledger.undo(detector, result);
      else this.ledger.report(detector, checked(result), view);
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

/** A plugin in plain JavaScript gets no help from the types, and a malformed anomaly would break every output. */
function checked(finding: Finding): Finding {
  const { key, summary, remedy, series, since, severity = 'warning' } = finding;
  if ([key, summary, remedy].some((text) => typeof text !== 'string')) {
    throw new Error('A finding needs a key, a summary and a remedy, as text');
  }
  if (!series?.some((one) => one.lastSeen >= since) || !Number.isFinite(since)) {
    throw new Error('A finding needs series, and a time `since` which one of them has had a request');
  }
  const { kind = '', objects = 0, period = 0, longestGap = 0 } = finding;
  if (typeof kind !== 'string' || !Number.isSafeInteger(objects) || !Number.isFinite(period + longestGap)) {
    throw new Error(
      "A finding's kind is text, its objects a whole number, and its period and longestGap numbers",
    );
  }
  if (!SEVERITIES.includes(severity))
    throw new Error(`A finding's severity is one of ${SEVERITIES.join(', ')}`);
  return finding;
}
