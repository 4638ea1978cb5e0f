import type { IncidentLedger, Notifier, Report } from '@loopwatch/fleet';
import type { NotificationSettings } from '../settings';
import { Backlog } from './backlog';
import type { DeliveryStats, Logger } from './courier';
import { Outbox } from './outbox';

export interface MeasuredNotifier extends Notifier {
  stats(): readonly Readonly<DeliveryStats>[];
}

/** A receiver that has left the configuration is owed nothing, and must not keep its incidents stored. */
function forgetOldReceivers(
  ledger: IncidentLedger,
  { receivers }: NotificationSettings,
  logger: Logger,
): void {
  for (const { incident, notified } of [...ledger.records.values()]) {
    const kept = notified.filter(({ receiver }) => Object.hasOwn(receivers, receiver));
    if (kept.length === notified.length) continue;
    ledger
      .save({ incident, notified: kept })
      .catch((error: Error) => logger.warn({ reason: error.message }, 'an incident could not be stored'));
  }
}

export function createNotifier(settings: NotificationSettings, logger: Logger): MeasuredNotifier {
  const receivers = Object.entries(settings.receivers).map(([name, receiver]) => ({
    receiver,
    stats: { receiver: name, delivered: 0, failures: 0, refused: 0, queued: 0, deferred: 0, failing: false },
  }));

  function beginTerm(ledger: IncidentLedger) {
    forgetOldReceivers(ledger, settings, logger);
    const stop = new AbortController();
    return {
      stop,
      backlog: new Backlog(settings.waitSeconds * 1000),
      outboxes: receivers.map(
        ({ receiver, stats }) => new Outbox(receiver, settings, ledger, stats, logger, stop.signal),
      ),
    };
  }
  /** What lasts for as long as this process is the one that notifies. */
  let term: ReturnType<typeof beginTerm> | undefined;

  return {
    notify({ clusters, incidents }: Report, ledger: IncidentLedger) {
      term ??= beginTerm(ledger);
      const now = Date.now();
      const labels = new Map(clusters.map((cluster) => [cluster.name, cluster.labels]));
      const situation = {
        incidents: new Map(incidents.map((incident) => [incident.id, incident])),
        labelsOf: (cluster: string) => labels.get(cluster) ?? {},
        catchingUp: term.backlog.catchingUp(clusters, now),
        now,
      };
      for (const outbox of term.outboxes) outbox.update(situation);
    },
    pause() {
      term?.stop.abort();
      term = undefined;
      for (const { stats } of receivers) Object.assign(stats, { queued: 0, deferred: 0, failing: false });
    },
    stats: () => receivers.map(({ stats }) => stats),
  };
}
