import { SECOND } from '@loopwatch/core';
import type { Address } from '../address';
import { keepTrying, pause, watchLag } from '../follow';
import type { Sink, Source } from '../source';
import { GoogleApi } from './api';

/** One pull at a time gets only part of a backlog. */
const PULLS = 4;
const LARGEST_PULL = 1000;
const IDLE_MS = SECOND;

interface Pulled {
  receivedMessages?: { ackId: string; message: { data?: string; publishTime: string } }[];
}

/** The subscription is the position: a message that is not acknowledged comes again. */
async function follow({ url, steps }: Address, sink: Sink): Promise<void> {
  const [project, name] = steps as [string, string];
  const cures = {
    403: `Grant roles/pubsub.subscriber on the subscription ${name}.`,
    404: `Create the subscription on the log sink's topic: gcloud pubsub subscriptions create ${name} --topic TOPIC --project ${project}`,
    429: "Raise the project's Pub/Sub quota.",
  };
  const emulator = process.env.PUBSUB_EMULATOR_HOST;
  const api = new GoogleApi({ name: 'pubsub', project, emulator, cures }, sink.signal);
  const subscription = `v1/projects/${project}/subscriptions/${name}`;
  const wayOut = "Give the worker more CPU, or push the subscription to several gateways' /pubsub.";
  const noteProgress = watchLag(url, sink, wayOut);

  async function pull(): Promise<void> {
    const answer = await api.post<Pulled>(`${subscription}:pull`, { maxMessages: LARGEST_PULL });
    const { receivedMessages: received = [] } = answer;
    if (received.length > 0) {
      await sink.store({ records: received.map(({ message }) => Buffer.from(message.data ?? '', 'base64')) });
      await api.post(`${subscription}:acknowledge`, { ackIds: received.map(({ ackId }) => ackId) });
    }
    // Pub/Sub keeps no order, so the newest message tells how far the reading is.
    const times = received.map(({ message }) => Date.parse(message.publishTime));
    noteProgress(times.length > 0 ? Math.max(...times) : Infinity);
    if (received.length === 0) await pause(IDLE_MS, sink.signal);
  }

  await Promise.all(Array.from({ length: PULLS }, () => keepTrying(url, sink, pull)));
}

export const openPubSub = (address: Address): Source => ({ follow: (sink) => follow(address, sink) });
