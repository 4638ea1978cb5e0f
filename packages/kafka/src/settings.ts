import { z } from 'zod';

const TOPIC_NAME = /^[\w.-]{1,249}$/;
const topicName = z.string().regex(TOPIC_NAME, 'A topic name has only letters, digits, ".", "_" and "-"');
const path = z.string().min(1);

const secret = z.union([
  z.strictObject({ file: path.describe('A file that holds it, read again at each connection.') }),
  z.strictObject({ env: z.string().min(1).describe('An environment variable that holds it.') }),
]);

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}

const tls = z
  .strictObject({
    caFile: path.optional().describe("PEM certificates to trust in place of the system's."),
    certFile: path.optional().describe('A PEM client certificate, for mutual TLS.'),
    keyFile: path.optional().describe("The client certificate's PEM key."),
    serverName: z
      .string()
      .optional()
      .describe("The name in the brokers' certificates, if not their host name."),
  })
  .refine(({ certFile, keyFile }) => !certFile === !keyFile, 'certFile and keyFile go together');

const sasl = z.discriminatedUnion('mechanism', [
  z.strictObject({
    mechanism: z.enum(['plain', 'scram-sha-256', 'scram-sha-512']).describe('The SASL mechanism.'),
    username: z
      .union([z.string().min(1), secret])
      .describe('The user: text, `{file: PATH}` or `{env: NAME}`.'),
    password: secret.describe('`{file: PATH}` or `{env: NAME}`.'),
  }),
  z.strictObject({
    mechanism: z.literal('oauthbearer').describe('The SASL mechanism.'),
    token: secret.describe(
      'A bearer token that something else keeps fresh: `{file: PATH}` or `{env: NAME}`.',
    ),
  }),
]);

const clusterName = z
  .strictObject({
    from: z
      .enum(['field', 'key', 'topic'])
      .optional()
      .describe('Where to look when neither the envelope nor a `cluster` header names the cluster.'),
    field: z.string().min(1).optional().describe('With `from: field`, a dotted path into the record.'),
    pinToTopic: z
      .boolean()
      .default(false)
      .describe(
        'Names every cluster after its topic, whatever the records say, so no tenant speaks for another.',
      ),
    topicPrefix: z.string().default('').describe("Removed from a topic's name to give the cluster's."),
  })
  .refine(
    ({ from, field }) => (from === 'field') === (field !== undefined),
    '`from: field` and `field` go together',
  );

/** The `kafka` section of the configuration. This file loads no Kafka client. */
export const kafkaSettings = z.strictObject({
  brokers: z
    .array(z.string().regex(/^[^\s:/,]+:\d{1,5}$/, 'A broker is written HOST:PORT'))
    .default([])
    .describe('Bootstrap brokers, as HOST:PORT.'),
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
  clusterName: clusterName.prefault({}).describe("Where a cluster's name comes from."),
  tls: tls.optional().describe('Turns TLS on; `{}` trusts the system authorities.'),
  sasl: sasl.optional().describe('Turns SASL on.'),
  partitions: z
    .int()
    .min(1)
    .max(1000)
    .default(12)
    .describe(
      'Partitions of the topics that loopwatch creates: the most detect workers that can share the work.',
    ),
  replicationFactor: z
    .int()
    .min(1)
    .optional()
    .describe(
      'Replicas of the topics that loopwatch creates. By default 3, or every broker if there are fewer.',
    ),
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
      'How long a record may take from its Kafka timestamp to the topic. Sealing waits this much longer.',
    ),
  checkpointSeconds: z
    .number()
    .min(1)
    .max(3600)
    .default(120)
    .describe("How often a busy cluster's checkpoint is written."),
});

export type KafkaSettings = z.output<typeof kafkaSettings>;
export type Secret = z.output<typeof secret>;
