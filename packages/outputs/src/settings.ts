import { patternsSchema } from '@loopwatch/fleet';
import { z } from 'zod';

const secret = z.union(
  [
    z.strictObject({
      file: z.string().min(1).describe('A file that holds it, read again at each delivery.'),
    }),
    z.strictObject({ env: z.string().min(1).describe('An environment variable that holds it.') }),
  ],
  'Expected {file: PATH} or {env: NAME}; a URL or key never goes in the config itself',
);

const bearerToken = secret.optional().describe('Sent as `Authorization: Bearer`.');

/** Alertmanager's label names hold no `.`, `/` or `-`. */
export function alertLabelName(clusterLabel: string): string {
  return clusterLabel.replace(/\W/g, '_');
}

const OWN_LABELS = ['alertname', 'incident', 'detector', 'severity', 'owner', 'culprit', 'culprit_kind'];

const chosenLabel = z
  .string()
  .regex(/^[a-zA-Z][\w./-]*$/)
  .refine((name) => !OWN_LABELS.includes(alertLabelName(name)), 'Alerts already have a label of this name');

const receiver = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('alertmanager'),
    url: secret.describe('The base URL, or those of all replicas, separated by commas or white space.'),
    bearerToken,
    labels: z
      .record(z.string().regex(/^[a-zA-Z_]\w*$/), z.string())
      .default({})
      .describe('Added to every alert.'),
    clusterLabels: z
      .array(chosenLabel)
      .default([])
      .describe("Cluster labels to put on alerts; `cluster` is the cluster's name."),
    resendSeconds: z.number().positive().default(60).describe('How often firing alerts are sent again.'),
  }),
  z.strictObject({
    type: z.literal('webhook'),
    url: secret.describe('Where to post.'),
    secret: secret.describe(
      'The signing key, or several separated by spaces. Make one with `echo whsec_$(openssl rand -base64 32)`.',
    ),
    bearerToken,
  }),
  z.strictObject({
    type: z.literal('slack'),
    url: secret.describe("An incoming webhook's URL."),
  }),
]);

const route = z.strictObject({
  receiver: z.string(),
  minSeverity: z.enum(['warning', 'critical']).default('warning'),
  owner: patternsSchema.optional().describe('`-*` selects anomalies with no owner.'),
  user: patternsSchema.optional().describe('As in `owners`.'),
  namespace: patternsSchema.optional().describe('As in `owners`.'),
  detectors: z.array(z.string()).min(1).optional().describe('`*` matches any text.'),
  clusterLabels: z
    .record(z.string(), z.string())
    .default({})
    .describe('All must match; `*` matches any text.'),
});

export const notificationsSchema = z
  .strictObject({
    receivers: z.record(z.string().regex(/^[\w.-]+$/), receiver).default({}),
    routes: z
      .array(route)
      .default([])
      .describe(
        'Every route that matches applies. With none, every receiver gets all warnings and criticals.',
      ),
    pageUrl: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("The page's address, for links in notifications."),
    waitSeconds: z
      .number()
      .nonnegative()
      .default(30)
      .describe('How long a change must hold before it is sent, so that clusters are reported together.'),
    timeoutSeconds: z.number().positive().default(10).describe('The time limit of one request.'),
    maxQueued: z
      .int()
      .positive()
      .default(1000)
      .describe('Undelivered notifications per receiver. Further incidents wait for room.'),
  })
  .superRefine(({ receivers, routes }, context) => {
    routes.forEach(({ receiver: name }, index) => {
      if (Object.hasOwn(receivers, name)) return;
      const message = `No receiver is named "${name}"`;
      context.addIssue({ code: 'custom', path: ['routes', index, 'receiver'], message });
    });
  })
  .prefault({})
  .describe('Who is told of incidents.');

export const metricsSchema = z
  .strictObject({
    topTalkers: z
      .int()
      .nonnegative()
      .default(10)
      .describe("How many of each cluster's clients get a series."),
    topIncidents: z.int().nonnegative().default(200).describe('How many open incidents get a series.'),
    maxClusterSeries: z
      .int()
      .positive()
      .default(95_000)
      .describe(
        'The most series with a `cluster` label. Latency is left out first, then the quietest clients.',
      ),
    clusterLabel: z
      .string()
      .regex(/^[a-zA-Z]\w*$/, 'Expected a label name such as audited_cluster')
      .default('cluster')
      .describe(
        "The label that names the audited cluster. Change it if Prometheus has an external label `cluster`, which Thanos would write over it. The chart's dashboards follow.",
      ),
  })
  .prefault({})
  .describe('The bounds and labels of `/metrics`.');

export type Secret = z.output<typeof secret>;
export type ReceiverSettings = z.output<typeof receiver>;
export type Route = z.output<typeof route>;
export type NotificationSettings = z.output<typeof notificationsSchema>;
export type MetricsSettings = z.output<typeof metricsSchema>;
