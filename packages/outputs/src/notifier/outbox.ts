import type { Incident, IncidentLedger, Notified } from '@loopwatch/fleet';
import type { NotificationSettings, ReceiverSettings, Route } from '../settings';
import { Courier, type DeliveryStats, type Logger } from './courier';
import type { Message, Sender } from './message';
import { dueEvent, nextNotification } from './policy';
import { type Labels, routedClusters, routesTo } from './routes';
import { senderFor } from './senders';

/** An incident that merely left the report, as an outlier near its threshold does, waits this much longer. */
const VANISHED_WAITS = 10;

/** What every receiver needs of one report. */
export interface Situation {
  readonly incidents: ReadonlyMap<string, Incident>;
  readonly labelsOf: (cluster: string) => Labels;
  readonly catchingUp: ReadonlySet<string>;
  readonly now: number;
}

export function linkTo({ id }: Incident, { pageUrl }: NotificationSettings): string | undefined {
  return pageUrl && new URL(`#${id}`, pageUrl).href;
}

/**
 * One receiver's notifications. Each is stored in the ledger before it is sent and marked there afterwards,
 * so another process sends again only what may not have arrived, under the same id.
 */
export class Outbox {
  private readonly name: string;
  private readonly routes: readonly Route[];
  private readonly sender: Sender;
  private readonly courier: Courier;
  /** Since when each incident has called for the event that it calls for now. */
  private waiting = new Map<string, { event: string; since: number }>();
  private readonly underWay = new Set<string>();
  private refreshAt = 0;

  constructor(
    receiver: ReceiverSettings,
    private readonly settings: NotificationSettings,
    private readonly ledger: IncidentLedger,
    private readonly stats: DeliveryStats,
    private readonly logger: Logger,
    private readonly stopped: AbortSignal,
  ) {
    this.name = stats.receiver;
    this.routes = routesTo(this.name, settings);
    this.sender = senderFor(receiver);
    const timing = { timeoutMs: settings.timeoutSeconds * 1000, spacingMs: this.sender.spacingMs };
    this.courier = new Courier(timing, stats, logger, stopped);
  }

  update(situation: Situation): void {
    const owed = this.messages().filter(({ notified }) => !notified.delivered);
    const next = new Map(owed.map((message) => [message.incident.id, message]));
    this.stats.deferred = 0;
    for (const message of this.decide(situation)) {
      if (next.size < this.settings.maxQueued || next.has(message.incident.id))
        next.set(message.incident.id, message);
      else this.stats.deferred++;
    }
    this.stats.queued = next.size;
    for (const message of next.values()) void this.dispatch(message);
    if (situation.now >= this.refreshAt) void this.refresh();
  }

  private message(id: string): Message | undefined {
    const record = this.ledger.records.get(id);
    const notified = record?.notified.find(({ receiver }) => receiver === this.name);
    return (
      record &&
      notified && { incident: record.incident, notified, link: linkTo(record.incident, this.settings) }
    );
  }

  private messages(): Message[] {
    return [...this.ledger.records.keys()].flatMap((id) => this.message(id) ?? []);
  }

  /** The notifications that have become due, worst first. */
  private decide({ incidents, labelsOf, catchingUp, now }: Situation): Message[] {
    const vanished = [...this.ledger.records.values()].filter(({ incident }) => !incidents.has(incident.id));
    const waited = this.waiting;
    this.waiting = new Map();
    return [...incidents.values(), ...vanished.map(({ incident }) => incident)].flatMap((incident) => {
      const isReported = incidents.has(incident.id);
      const open = isReported ? routedClusters(incident, this.routes, labelsOf) : [];
      const standing = { open, current: open.filter(({ name }) => !catchingUp.has(name)) };
      const told = this.message(incident.id)?.notified;
      const event = dueEvent(told, standing, now);
      if (event === undefined) return [];

      const before = waited.get(incident.id);
      const since = before?.event === event ? before.since : now;
      this.waiting.set(incident.id, { event, since });
      if (now - since < this.settings.waitSeconds * 1000 * (isReported ? 1 : VANISHED_WAITS)) return [];
      const notified = nextNotification(this.name, incident, told, event, standing, now);
      return { incident, notified, link: linkTo(incident, this.settings) };
    });
  }

  private save(incident: Incident, notified: Notified): Promise<void> {
    const record = this.ledger.records.get(incident.id);
    const others = record?.notified.filter(({ receiver }) => receiver !== this.name) ?? [];
    return this.ledger.save({ incident: record?.incident ?? incident, notified: [...others, notified] });
  }

  private async dispatch({ incident, notified }: Message): Promise<void> {
    if (this.underWay.has(notified.id)) return;
    this.underWay.add(notified.id);
    // A later notification takes the place of one that is still queued.
    const unlessReplaced = () => [this.message(incident.id)].find((now) => now?.notified.id === notified.id);
    try {
      await this.save(incident, notified);
      const outcome = await this.courier.deliver(async (signal) => {
        const message = unlessReplaced();
        if (message) await this.sender.send(message, signal);
      });
      if (outcome === 'failed' || this.stopped.aborted || !unlessReplaced()) return;
      this.stats[outcome === 'sent' ? 'delivered' : 'refused']++;
      this.logger.info(
        { receiver: this.name, incident: incident.id, event: notified.event },
        `notification ${outcome}`,
      );
      await this.save(incident, { ...notified, delivered: true });
    } catch (error) {
      this.logger.warn(
        { receiver: this.name, reason: (error as Error).message },
        'a notification could not be stored',
      );
    } finally {
      this.underWay.delete(notified.id);
    }
  }

  private async refresh(): Promise<void> {
    const { refresh } = this.sender;
    const told = () => this.messages().filter(({ notified }) => notified.delivered);
    if (refresh === undefined || told().length === 0) return;
    this.refreshAt = Infinity;
    await this.courier.deliver((signal) => refresh.send(told(), signal));
    this.refreshAt = Date.now() + refresh.everyMs;
  }
}
