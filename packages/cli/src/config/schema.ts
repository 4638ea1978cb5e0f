import { type Decoder, type EngineConfig, engineSettings, normalSchema } from '@loopwatch/core';
import { ruleSchema } from '@loopwatch/detectors/rule';
import { costSchema, fleetSchema, mutesSchema, ownersSchema } from '@loopwatch/fleet';
import { kafkaSettings } from '@loopwatch/kafka/settings';
import { metricsSchema, notificationsSchema } from '@loopwatch/outputs/settings';
import { z } from 'zod';
import { parseInput } from '../logs/input';
import { addressesOf } from '../sources/address';
import { messageOf } from '../usage-error';
import { addressSchema } from './address';

const path = z.string().min(1);

// Each detector checks its own options, once the plugins are loaded.
const detectorOptions = z.record(
  z.string(),
  z.looseObject({ enabled: z.boolean().optional().describe('`false` turns the detector off.') }),
);

const override = z.strictObject({
  clusters: z.array(z.string().min(1)).min(1).describe('Cluster names, where `*` matches any text.'),
  detectors: detectorOptions.describe('Replaces the options under `detectors` in these clusters.'),
});

const http = z.strictObject({
  listen: addressSchema.default('127.0.0.1:9480').describe('Where the page, report, metrics and probes are.'),
  tokenFile: path.optional().describe('A file with the token that [guards them](running.md#access).'),
});

const gateway = z.strictObject({
  listen: addressSchema.default('127.0.0.1:9481').describe('Where senders post.'),
  tokenFolder: path
    .optional()
    .describe('Has a file named after each cluster, with its tokens, one on each line.'),
  tls: z
    .strictObject({
      certFile: path.describe('The PEM certificate, with its chain.'),
      keyFile: path.describe('Its PEM key.'),
    })
    .optional()
    .describe('Serves https. An API server sends its token over nothing else.'),
  maxPendingMiB: z
    .int()
    .min(1)
    .default(64)
    .describe('Batches that may wait for Kafka at once. Past it, senders are told to retry.'),
});

const source = z.string().superRefine((text, context) => {
  try {
    if (addressesOf([parseInput(text)], 'follow').size === 0)
      context.addIssue("Expected a cloud's log; give a file to --follow");
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

export const configSchema = z.strictObject({
  detectors: detectorOptions
    .default({})
    .describe('Options by detector name, for built-ins, rules and plugins.'),
  overrides: z
    .array(override)
    .default([])
    .describe(
      'Detector options by cluster. For each detector, the last entry that matches and names it applies.',
    ),
  rules: z
    .array(ruleSchema)
    .default([])
    .describe('Detectors that count matching requests against a threshold.'),
  plugins: z
    .array(path)
    .default([])
    .describe('Modules with detectors or decoders: a file, starting with `./` or `/`, or an npm package.'),
  normal: normalSchema,
  owners: ownersSchema,
  cost: costSchema,
  mutes: mutesSchema,
  engine: engineSettings.prefault({}).describe('Time, memory and severity.'),
  fleet: fleetSchema,
  notifications: notificationsSchema,
  metrics: metricsSchema,
  sources: z
    .array(source)
    .default([])
    .describe(
      "The clouds' logs that `run` follows, such as `eks://eu-west-1/*`. Each may start with `CLUSTER=`.",
    ),
  kafka: kafkaSettings.prefault({}).describe('The brokers and topics of `run`.'),
  gateway: gateway.prefault({}).describe('[The gateway](running.md#the-gateway).'),
  http: http.prefault({}).describe('The routes of `run`.'),
});

export type Settings = z.output<typeof configSchema>;

/** The settings, and what is made from them. */
export interface Config {
  readonly settings: Settings;
  readonly engine: EngineConfig;
  readonly decoders: readonly Decoder[];
  /** What is valid in the file, but probably a mistake. */
  readonly warnings: readonly string[];
  /** Under `--profile ci`. */
  readonly isTestRun?: true;
}
