import { standInFor } from '@loopwatch/audit';
import { followTopic, kafkaSettings, type TopicPosition } from '@loopwatch/kafka';
import type { Address } from './address';
import { watchLag } from './follow';
import { type Sink, type Source, storedPosition } from './source';

const VARIABLE = 'EVENTHUB_CONNECTION_STRING';
const DAMAGED = Buffer.from(JSON.stringify(standInFor('binary')));

interface Position extends TopicPosition {
  readonly version: 1;
}

function settingsFor(namespace: string) {
  const [name = '', port = 9093] = namespace.split(':');
  const host = /\.|^localhost$/.test(name) ? name : `${name}.servicebus.windows.net`;
  const connection = process.env[VARIABLE];
  const byKey = { mechanism: 'plain', username: '$ConnectionString', password: { env: VARIABLE } };
  return kafkaSettings.parse({
    brokers: [`${host}:${port}`],
    tls: /UseDevelopmentEmulator=true/i.test(connection ?? '') ? undefined : {},
    sasl: connection ? byKey : { mechanism: 'azure-entra', namespace: host },
  });
}

/** It joins no consumer group: the offsets are stored with the events. */
async function follow({ url, steps }: Address, sink: Sink): Promise<void> {
  const [namespace, topic] = steps as [string, string];
  const kafka = settingsFor(namespace);
  const from = storedPosition<Position>(sink, url) ?? Date.now() - sink.horizon;
  const cure = `Check that the namespace is of the Standard tier or above, that a diagnostic setting sends kube-audit to ${topic}, and that ${VARIABLE} has the Listen right, or an Azure identity the role Azure Event Hubs Data Receiver.`;
  const noteProgress = watchLag(
    url,
    sink,
    'Give the namespace more throughput units, or the worker more CPU.',
  );
  for await (const { records, unreadable, position, lostUntil, readUntil } of followTopic(
    { kafka, topic, from, cure },
    sink.signal,
  )) {
    const gap =
      lostUntil === undefined
        ? undefined
        : { to: lostUntil, reason: 'the event hub dropped events before they were read' };
    if (position)
      await sink.store({
        records: [...records, ...Array<Buffer>(unreadable).fill(DAMAGED)],
        gap,
        positions: { [url]: { version: 1, ...position } },
      });
    noteProgress(readUntil);
  }
}

export const openEventHubs = (address: Address): Source => ({ follow: (sink) => follow(address, sink) });
