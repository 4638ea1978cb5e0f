import type { NormalSettings } from '@loopwatch/core';
import { z } from 'zod';
import type { CostSettings } from './cost';

const pattern = z.string().min(1);

export const patternsSchema = z.union([pattern, z.array(pattern).min(1)]);
export type Patterns = z.output<typeof patternsSchema>;

const ownerSchema = z.strictObject({
  owner: z.string().min(1).describe('The team. An entry with nothing else matches every anomaly.'),
  user: patternsSchema
    .optional()
    .describe(
      "The culprit's name: a user, a service account (also as `namespace/name`), a webhook, a finalizer or a workload.",
    ),
  namespace: patternsSchema
    .optional()
    .describe(
      "A service account's or workload's own namespace. For other culprits, every namespace of the anomaly must match.",
    ),
  agent: patternsSchema.optional().describe("The culprit's program, with or without its version."),
  detector: patternsSchema.optional(),
  cluster: patternsSchema.optional(),
  clusterLabels: z.record(z.string(), z.string()).optional().describe('Clusters with all of these labels.'),
});

export const ownersSchema = z
  .array(ownerSchema)
  .default([])
  .describe('The teams that answer for anomalies and traffic.');

const muteSchema = z
  .strictObject({
    reason: z.string().min(1).describe('Shown beside each muted finding.'),
    until: z
      .union([z.iso.date(), z.iso.datetime({ offset: true })], 'Expected a date such as 2027-03-01')
      .optional()
      .describe('When the mute ends, by the wall clock. A date alone means 00:00 UTC on that day.'),
    id: pattern
      .optional()
      .describe('The id of an anomaly or of an incident, or at least its first six digits.'),
    detector: pattern.optional().describe('`*` matches any text.'),
    cluster: patternsSchema.optional(),
    owner: patternsSchema.optional(),
    culprit: patternsSchema.optional().describe('The culprit as reports print it, or its name alone.'),
    user: patternsSchema.optional().describe('Must match every user.'),
    agent: patternsSchema.optional().describe('Must match every program.'),
    resource: patternsSchema.optional().describe('Must match every resource.'),
    namespace: patternsSchema.optional().describe('Must match every namespace.'),
  })
  .refine(
    (mute) => Object.keys(mute).some((key) => key !== 'reason' && key !== 'until'),
    'A mute needs one of id, detector, cluster, owner, culprit, user, agent, resource or namespace',
  );

export const mutesSchema = z
  .array(muteSchema)
  .default([])
  .describe('Findings that notify nobody and fail no build.');

const clusterSchema = z.strictObject({
  version: z.string().min(1).optional().describe("Replaces the version from the API server's user agent."),
  labels: z
    .record(z.string().regex(/^[a-zA-Z][\w./-]*$/), z.string())
    .optional()
    .describe('Such as a region, for routes, owners and comparisons.'),
  retired: z.boolean().optional().describe('Forgets the cluster and its anomalies.'),
});

export const fleetSchema = z
  .strictObject({
    clusters: z
      .record(pattern, clusterSchema)
      .default({})
      .describe('Facts by cluster name, where `*` matches any text. An exact name wins over a pattern.'),
    silentAfterMinutes: z
      .number()
      .positive()
      .default(15)
      .describe('How long a cluster may send nothing before `cluster-silent` opens.'),
    forgetAfterDays: z
      .number()
      .positive()
      .optional()
      .describe('Retires a cluster that has sent nothing for this long. By default none is forgotten.'),
    outlier: z
      .strictObject({
        minPeers: z.int().min(3).default(7).describe('Other clusters that must run the same client.'),
        minRatio: z
          .number()
          .gt(1)
          .default(10)
          .describe('The least ratio of its rate to its usual rate in those clusters.'),
        minRequestsPerMinute: z
          .number()
          .positive()
          .default(60)
          .describe('Slower clients are never outliers.'),
      })
      .prefault({})
      .describe('Thresholds of `fleet-outlier`.'),
  })
  .prefault({})
  .describe('What is known of the clusters, and how they are compared.');

export type Mute = z.output<typeof muteSchema>;

export type OwnerRule = z.output<typeof ownerSchema>;

export interface FleetSettings {
  readonly owners: readonly OwnerRule[];
  readonly cost?: CostSettings;
  readonly mutes: readonly Mute[];
  readonly normal?: NormalSettings;
  readonly fleet: z.output<typeof fleetSchema>;
}
