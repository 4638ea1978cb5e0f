import type { ReaderOptions } from '@loopwatch/audit';
import type { KafkaRecord } from '../client/record-batches';
import type { KafkaSettings } from '../settings';

type Naming = KafkaSettings['clusterName'];

const LONGEST_NAME = 253;
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

export function readerOptions({ field, pinToTopic, eksOrigins }: Naming): ReaderOptions {
  return { clusterField: field, pinCluster: pinToTopic, eksOrigins };
}

/** The name that a record's place on Kafka gives. The reader puts the envelope's before it, and a field's after. */
export function clusterNamer({ from, pinToTopic, topicPrefix }: Naming, topic: string) {
  const ofTopic = (topic.startsWith(topicPrefix) && topic.slice(topicPrefix.length)) || topic;
  return ({ cluster, key }: KafkaRecord): string | undefined => {
    if (pinToTopic) return ofTopic;
    if (cluster) return cluster.length > LONGEST_NAME ? cluster.slice(0, LONGEST_NAME) : cluster;
    if (from === 'key') return key ? UTF8.decode(key).slice(0, LONGEST_NAME) : undefined;
    return from === 'topic' ? ofTopic : undefined;
  };
}
