import { z } from 'zod';
import type { ConfiguredDetector } from '../detector/detector';
import type { OwnerOf } from '../hours/spending';
import type { NormalTraffic } from '../normal/normal-traffic';
import { defaultBudgetMiB, LEAST_BUDGET_MIB } from './default-budget';

export const engineSettings = z.strictObject({
  graceMinutes: z
    .int()
    .min(0)
    .max(60)
    .default(2)
    .describe(
      'How long to wait for late events before a minute is evaluated. Later events are judged too, at more cost.',
    ),
  horizonMinutes: z
    .int()
    .min(30)
    .max(1440)
    .default(120)
    .describe('How much history detectors see, and how long a resent event is recognised.'),
  memoryBudgetMiB: z
    .int()
    .min(LEAST_BUDGET_MIB)
    .optional()
    .describe(
      "[Memory for detection](performance.md#memory). By default 40% of the process's memory above 128 MiB. That memory is the container's limit, or else a quarter of the machine.",
    ),
  criticalShare: z
    .number()
    .min(0)
    .max(1)
    .default(0.25)
    .describe("A warning becomes critical above this share of the API server's requests or time."),
  criticalRequestsPerSecond: z
    .number()
    .positive()
    .default(20)
    .describe('A share of the requests counts only above this rate.'),
  criticalServerSecondsPerMinute: z
    .number()
    .positive()
    .default(30)
    .describe('A share of the time counts only above this rate.'),
});

export type EngineSettings = z.output<typeof engineSettings>;

export interface EngineConfig {
  readonly settings: EngineSettings;
  readonly normal?: NormalTraffic;
  /** The detectors for a cluster, the more specific first. */
  detectorsFor(cluster: string): readonly ConfiguredDetector[];
  readonly ownersFor?: (cluster: string) => OwnerOf;
}

export function budgetMiB({ memoryBudgetMiB }: EngineSettings): number {
  return memoryBudgetMiB ?? defaultBudgetMiB();
}

export function budgetBytes(settings: EngineSettings): number {
  return budgetMiB(settings) * 2 ** 20;
}

/** How many new series one minute of one cluster may bring: about a fifth of the budget. */
export function seriesPerMinute(settings: EngineSettings): number {
  return Math.floor(budgetBytes(settings) / 1024);
}
