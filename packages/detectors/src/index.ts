import type { Detector } from '@loopwatch/core/plugin-api';

export { ruleDetector, ruleSchema } from './rules';

/** The more specific first, so that a finding meets the anomaly that it yields to. */
export const builtInDetectors: readonly Detector[] = [];
