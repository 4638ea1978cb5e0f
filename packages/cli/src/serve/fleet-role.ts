import { buildReport, type Notice, recordIncidents, type Report } from '@loopwatch/fleet';
import { createNotifier, type MeasuredNotifier } from '@loopwatch/outputs/notifier';
import type { Logger } from 'pino';
import type { Settings } from '../config/schema';
import { messageOf } from '../usage-error';
import type { FleetSource } from './pipeline';

const TICK_MS = 2000;
/** Mutes expire and clusters retire by the wall clock, so even an unchanged fleet is looked at again. */
const REBUILD_MS = 30_000;

/** A large fleet's report is kept for this many times what it took to build, which bounds its share of the CPU. */
const REUSE_FACTOR = 10;

interface Built {
  readonly report: Report;
  readonly from: object;
  readonly asLeader: boolean;
  readonly at: number;
  readonly took: number;
}

const CATCHING_UP: Notice = {
  kind: 'catching-up',
  message: 'This worker has not read all that is stored in Kafka, so this report may be incomplete.',
};

/** Keeps the report, and while this process is the leader, stores incidents and notifies. */
export class FleetRole {
  readonly notifier: MeasuredNotifier;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);
  private built: Built | undefined;
  private recorded: Report | undefined;
  private recording: Promise<void> | undefined;

  constructor(
    private readonly source: FleetSource,
    private readonly settings: Settings,
    private readonly logger: Logger,
  ) {
    this.notifier = createNotifier(settings.notifications, logger);
  }

  report(): Report {
    const { report } = this.isFresh(this.built) ? this.built : (this.built = this.build());
    return this.source.isReady() ? report : { ...report, notices: [CATCHING_UP, ...report.notices] };
  }

  /** Only the leader exports the fleet's metrics, so that no cluster is counted twice. */
  leadersReport(): Report | undefined {
    return this.source.isLeader() ? this.report() : undefined;
  }

  stop(): void {
    clearInterval(this.timer);
    this.notifier.pause();
  }

  private build(): Built {
    const [at, asLeader, from] = [Date.now(), this.source.isLeader(), this.source.snapshot()];
    const report = buildReport(from.members, from.discards, this.settings, at, from.notices);
    return { report, from, asLeader, at, took: Date.now() - at };
  }

  private isFresh(built: Built | undefined): built is Built {
    // What was built before this process led may lack incidents, which would then pass for resolved.
    if (built?.asLeader !== this.source.isLeader()) return false;
    const age = Date.now() - built.at;
    return age < REBUILD_MS && (age < built.took * REUSE_FACTOR || built.from === this.source.snapshot());
  }

  private tick(): void {
    const report = this.leadersReport();
    if (report === undefined) return this.notifier.pause();
    this.notifier.notify(report, this.source.ledger);
    if (report === this.recorded) return;
    this.recording ??= recordIncidents(report, this.source.ledger)
      .then(() => void (this.recorded = report))
      .catch((error) => this.logger.warn({ error: messageOf(error) }, 'cannot store incidents; will retry'))
      .finally(() => (this.recording = undefined));
  }
}
