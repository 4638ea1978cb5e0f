import { SEVERITIES, severityRank, type Severity } from '@loopwatch/core';
import { z } from 'zod';
import { compareText, distinct, groupBy } from '../collections';
import { familyOf, subjectsOf } from '../incidents/cause';
import type { Report, ReportedAnomaly } from '../types';

const VERSION = 1;

// A finding is stored in words, not as a hash, so that a reviewer can read it and a later release can match it.
const baselineSchema = z.object({
  version: z.literal(VERSION),
  findings: z.array(
    z.object({
      detector: z.string(),
      kind: z.string(),
      severity: z.enum(SEVERITIES),
      users: z.array(z.string()),
      agents: z.array(z.string()),
      subjects: z.array(z.string()),
    }),
  ),
});

/** The findings that a build is allowed to have. */
export type Baseline = z.output<typeof baselineSchema>;

/** The text is not a baseline that this release can use. */
export class BaselineError extends Error {}

/** The text of a baseline file that accepts all of a report's findings. Equal findings give equal text. */
export function formatBaseline({ anomalies }: Report): string {
  const findings = [...groupBy(anomalies, ({ incident }) => incident)]
    .sort(([idA, [a]], [idB, [b]]) => compareText(a.detector, b.detector) || compareText(idA, idB))
    .map(([, same]) => ({
      detector: same[0].detector,
      kind: same[0].kind,
      severity: SEVERITIES.findLast((severity) => same.some((anomaly) => anomaly.severity === severity)),
      users: same[0].users,
      agents: same[0].agents,
      subjects: distinct(same.flatMap(subjectsOf)),
    }));
  return `${JSON.stringify({ version: VERSION, findings }, null, 2)}\n`;
}

/** Throws a `BaselineError` that names the cause. */
export function parseBaseline(text: string): Baseline {
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (cause) {
    throw new BaselineError(`not a baseline: ${(cause as Error).message}`, { cause });
  }
  const version = z.object({ version: z.number() }).safeParse(json).data?.version ?? VERSION;
  if (version > VERSION) {
    throw new BaselineError(
      `the baseline has version ${version}, and this loopwatch reads up to version ${VERSION}; upgrade loopwatch`,
    );
  }
  const { data, error } = baselineSchema.safeParse(json);
  if (data) return data;
  const [issue] = error.issues;
  throw new BaselineError(`not a baseline: ${issue?.path.join('.') || 'the file'}: ${issue?.message}`);
}

/** What fails a build: anomalies at `failOn` or above, open or resolved, neither muted nor in the baseline. */
export function failingAnomalies(report: Report, failOn: Severity, baseline?: Baseline): ReportedAnomaly[] {
  const accepted = groupBy(baseline?.findings ?? [], familyOf);
  // A known cause is new again once it is more severe, or reaches another resource or namespace.
  const isAccepted = (anomaly: ReportedAnomaly) =>
    accepted
      .get(familyOf(anomaly))
      ?.some(
        ({ severity, subjects }) =>
          severityRank(anomaly.severity) <= severityRank(severity) &&
          subjectsOf(anomaly).every((subject) => subjects.includes(subject)),
      );
  return report.anomalies.filter(
    (anomaly) =>
      !anomaly.muted && severityRank(anomaly.severity) >= severityRank(failOn) && !isAccepted(anomaly),
  );
}
