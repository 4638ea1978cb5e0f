import { buildReport, type Notice, recordIncidents, type Report } from '@loopwatch/fleet';
import { createNotifier, type MeasuredNotifier } from '@loopwatch/outputs/notifier';
import type { Logger } from 'pino';
import type { Settings } from '../config/schema';
import { messageOf } from '../usage-error';
import type { FleetSource } from './pipeline';

const TICK_MS = 2000;
/** Mutes expire and clusters retire by the wall clock, so even an unchanged fleet is looked at again. */
const REBUILD_MS = 30_000;

const CATCHING_UP: Notice = {
  kind: 'catching-up',
  message: 'This worker has not read all that is stored in Kafka, so this report may be incomplete.',
};

/** Keeps the report, and while this process is the leader, stores incidents and notifies. */
export class FleetRole {
  readonly notifier: MeasuredNotifier;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);
  private built: { from: object; at: number; report: Report } | undefined;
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
    const [from, at] = [this.source.snapshot(), Date.now()];
    if (this.built?.from !== from || at - this.built.at > REBUILD_MS) {
      this.built = {
        from,
        at,
        report: buildReport(from.members, from.discards, this.settings, at, from.notices),
      };
    }
    const { report } = this.built;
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
