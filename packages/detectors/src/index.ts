import type { Detector } from '@loopwatch/core/plugin-api';
import { admissionBypass } from './admission-bypass';
import { churn } from './churn';
import { deprecatedApi } from './deprecated-api';
import { errorLoop } from './error-loop';
import { hotLoop } from './hot-loop';
import { listStorm } from './list-storm';
import { rateShift } from './rate-shift';
import { rbacDenial } from './rbac-denial';
import { throttled } from './throttled';
import { watchStorm } from './watch-storm';
import { wideWatch } from './wide-watch';
import { writeFight } from './write-fight';

/** The more specific first, so that a finding meets the anomaly that it yields to. */
export const builtInDetectors: readonly Detector[] = [
  admissionBypass,
  rbacDenial,
  writeFight,
  churn,
  hotLoop,
  errorLoop,
  watchStorm,
  listStorm,
  wideWatch,
  throttled,
  deprecatedApi,
  rateShift,
];
