import { z } from 'zod';
import { brokers, httpUrl, sasl, secret, textOrSecret, tls } from './connection-settings';

const TOPIC_NAME = /^[\w.-]{1,249}$/;
const topicName = z.string().regex(TOPIC_NAME, 'A topic name has only letters, digits, ".", "_" and "-"');

/** What a request adds to the key and value of its one record, with room to spare. */
const FRAMING_BYTES = 2048;

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}

const source = z.strictObject({
  brokers: brokers.min(1),
  tls: tls.optional().describe('Takes the keys of `kafka.tls`, and inherits none.'),
  sasl: sasl.optional().describe('Takes the keys of `kafka.sasl`, and inherits none.'),
});

const schemaRegistry = z
  .strictObject({
    url: httpUrl,
    username: textOrSecret.optional().describe('For basic authentication.'),
    password: secret.optional(),
  })
  .refine(({ username, password }) => !username === !password, 'username and password go together');

const clusterName = z
  .strictObject({
    from: z
      .enum(['field', 'key', 'topic'])
      .optional()
      .describe('Where to look when neither the record nor a `cluster` header names the cluster.'),
    field: z.string().min(1).optional().describe('With `from: field`, a dotted path into the record.'),
    pinToTopic: z
      .boolean()
      .default(false)
      .describe('Names every cluster after its topic, whatever the records say.'),
    topicPrefix: z.string().default('').describe("Removed from a topic's name to give the cluster's."),
    eksOrigins: z
      .record(
        z.string(),
        z
          .string({ error: 'Expected ACCOUNT or ACCOUNT/REGION, in quotes' })
          .regex(/^\d{12}(\/[a-z\d-]+)?$/, 'Expected ACCOUNT or ACCOUNT/REGION'),
      )
      .default({})
      .describe(
        'For a name that EKS clusters share, the `ACCOUNT[/REGION]` of the one that keeps it: `{ prod: "111122223333/eu-west-1" }`.',
      ),
  })
  .refine(
    ({ from, field }) => (from === 'field') === (field !== undefined),
    '`from: field` and `field` go together',
  );

/** The `kafka` section of the configuration. This file loads no Kafka client. */
export const kafkaSettings = z.strictObject({
  brokers: brokers.default([]).describe('Bootstrap brokers, as HOST:PORT.'),
  topics: z
    .array(topicName)
    .min(1)
    .default(['k8s-audit'])
    .describe('The topics that hold audit events. The gateway writes to the first.'),
  topicPattern: z
    .string()
    .refine(isPattern, 'Not a regular expression')
    .optional()
    .describe('Reads every topic whose whole name matches this regular expression, in place of `topics`.'),
  prefix: topicName
    .default('loopwatch')
    .describe("Starts the names of the groups and of loopwatch's own topics."),
  startAt: z
    .enum(['earliest', 'latest'])
    .default('earliest')
    .describe('Where a new consumer group starts in the audit topics.'),
  clusterName: clusterName.prefault({}),
  tls: tls.optional().describe('Turns TLS on; `{}` trusts the authorities that Node ships with.'),
  sasl: sasl.optional(),
  source: source
    .optional()
    .describe("Another Kafka cluster, which holds the audit topics. loopwatch's own stay on `brokers`."),
  schemaRegistry: schemaRegistry
    .optional()
    .describe('Also publishes anomalies and incidents in Schema Registry framing.'),
  compression: z.enum(['gzip', 'none']).default('gzip').describe('Of what loopwatch writes.'),
  maxRequestBytes: z
    .int()
    .min(100_000)
    .default(1_000_000)
    .describe('The largest request that loopwatch sends, before compression.'),
  partitions: z
    .int()
    .min(1)
    .max(1000)
    .default(12)
    .describe(
      "Of loopwatch's own topics. It limits the useful number of `detect` workers, and cannot change later.",
    ),
  replicationFactor: z
    .int()
    .min(1)
    .optional()
    .describe('Of those topics. By default 3, or `default.replication.factor` with fewer brokers.'),
  sessionTimeoutSeconds: z
    .int()
    .min(2)
    .max(1800)
    .default(15)
    .describe('How long a worker may be silent before its partitions go to another.'),
  producerDelaySeconds: z
    .number()
    .min(0)
    .max(600)
    .default(5)
    .describe(
      'How long a record may take from its Kafka timestamp to the topic. Detection waits this much longer.',
    ),
  checkpointSeconds: z
    .number()
    .min(1)
    .max(3600)
    .default(120)
    .describe("How often a busy cluster's checkpoint is written."),
});

export type KafkaSettings = z.output<typeof kafkaSettings>;

/** The most that one record's key and value may hold together. */
export function largestRecordBytes({ maxRequestBytes }: KafkaSettings): number {
  return maxRequestBytes - FRAMING_BYTES;
}

/** The settings for a client of the cluster that holds the audit topics. */
export function auditSettings(kafka: KafkaSettings): KafkaSettings {
  return kafka.source ? { ...kafka, tls: undefined, sasl: undefined, ...kafka.source } : kafka;
}

/** Where the configuration says how these settings' brokers are reached, for messages. */
export function sectionOf({ source, brokers }: KafkaSettings): string {
  return source?.brokers === brokers ? 'kafka.source' : 'kafka';
}
