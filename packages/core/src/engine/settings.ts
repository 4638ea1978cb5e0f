import { z } from 'zod';

export const engineSettings = z.strictObject({
  graceMinutes: z
    .int()
    .min(0)
    .max(60)
    .default(2)
    .describe("How far behind its cluster's clock a minute is sealed."),
  horizonMinutes: z
    .int()
    .min(30)
    .max(1440)
    .default(120)
    .describe('How much history detectors see, and how long a resent event is recognised.'),
  memoryBudgetMiB: z
    .int()
    .min(16)
    .default(128)
    .describe('Memory for counters and waiting events. Past it, names fold into their parent series.'),
  criticalShare: z
    .number()
    .min(0)
    .max(1)
    .default(0.25)
    .describe(
      "A warning becomes critical above both this share of its cluster's requests and the next rate.",
    ),
  criticalRequestsPerSecond: z
    .number()
    .positive()
    .default(20)
    .describe('The rate above which a warning with that share becomes critical.'),
});

export type EngineSettings = z.output<typeof engineSettings>;

export function budgetBytes({ memoryBudgetMiB }: EngineSettings): number {
  return memoryBudgetMiB * 2 ** 20;
}

/** How many series one minute of one cluster may hold: about a twelfth of the budget. */
export function seriesPerMinute(settings: EngineSettings): number {
  return Math.floor(budgetBytes(settings) / 8192);
}
