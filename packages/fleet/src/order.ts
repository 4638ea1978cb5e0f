import { severityRank } from '@loopwatch/core';
import { compareText } from './collections';
import type { Incident, ReportedAnomaly } from './types';

type Finding = ReportedAnomaly | Incident;

function urgency({ muted, severity, state }: Finding): number {
  if (muted) return 0;
  // An open warning needs someone sooner than a critical that is over, and both come before any info.
  const tier = (severity === 'info' ? 1 : 3) + Number(state === 'open');
  return tier * 10 + severityRank(severity);
}

function breadth(finding: Finding): number {
  return 'clusters' in finding ? finding.clusters.length : 1;
}

export function worstFirst(a: Finding, b: Finding): number {
  return (
    urgency(b) - urgency(a) || breadth(b) - breadth(a) || b.requests - a.requests || compareText(a.id, b.id)
  );
}
