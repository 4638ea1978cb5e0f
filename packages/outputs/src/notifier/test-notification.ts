import { randomBytes } from 'node:crypto';
import type { Incident } from '@loopwatch/fleet';
import type { NotificationSettings } from '../settings';
import { linkTo } from './outbox';
import { nextNotification } from './policy';
import { type Labels, routedClusters, routesTo } from './routes';
import { senderFor } from './senders';

/** The made-up incident that is put through the routes. */
export interface TestCase {
  readonly severity: 'warning' | 'critical';
  readonly detector: string;
  readonly clusterLabels: Labels;
  /** Sends to this receiver alone, whatever the routes say. */
  readonly receiver?: string | undefined;
}

export type TestResult =
  | { readonly receiver: string; readonly outcome: 'delivered' | 'not-routed' }
  | { readonly receiver: string; readonly outcome: 'failed'; readonly reason: string };

function testIncident({ severity, detector }: TestCase, now: string): Incident {
  const cluster = 'loopwatch-test';
  return {
    id: `test-${randomBytes(6).toString('hex')}`,
    detector,
    kind: 'test',
    severity,
    state: 'open',
    muted: false,
    trend: 'steady',
    users: [],
    verbs: [],
    resources: [],
    clusters: [{ name: cluster, state: 'open', severity, since: now }],
    splits: [],
    requests: 0,
    cost: { requestsPerDay: 0, auditBytesPerDay: 0, share: 0 },
    firstSeen: now,
    lastSeen: now,
    openedAt: now,
    resolvedAt: null,
    summary: 'This is a test notification from loopwatch. Nothing is wrong.',
    remedy: 'Nothing to do.',
    example: { anomaly: '', cluster },
  };
}

/** Makes one attempt at each receiver that the routes choose, and says what happened at every receiver. */
export function sendTestNotification(settings: NotificationSettings, test: TestCase): Promise<TestResult[]> {
  const now = Date.now();
  const incident = testIncident(test, new Date(now).toISOString());
  const isChosen = (name: string) =>
    test.receiver === undefined
      ? routedClusters(incident, routesTo(name, settings), () => test.clusterLabels).length > 0
      : name === test.receiver;

  return Promise.all(
    Object.entries(settings.receivers).map(async ([name, receiver]): Promise<TestResult> => {
      if (!isChosen(name)) return { receiver: name, outcome: 'not-routed' };
      const standing = { open: incident.clusters, current: incident.clusters };
      const notified = nextNotification(name, incident, undefined, 'opened', standing, now);
      const message = { incident, notified, link: linkTo(incident, settings) };
      try {
        await senderFor(receiver).send(message, AbortSignal.timeout(settings.timeoutSeconds * 1000));
        return { receiver: name, outcome: 'delivered' };
      } catch (error) {
        return { receiver: name, outcome: 'failed', reason: (error as Error).message };
      }
    }),
  );
}
