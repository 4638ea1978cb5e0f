import type { ReportedAnomaly } from '@loopwatch/fleet';
import { bytes, count, percent, whole } from '../wording/quantities';
import { columns } from './columns';
import { joinBlocks, paragraph } from './layout';

export interface RuleEffect {
  /** From 1. Null stands for the requests that no rule matches, which are not logged. */
  readonly rule: number | null;
  readonly level: string;
  readonly events: number;
  readonly bytesBefore: number;
  readonly bytesAfter: number;
}

/** What a log would have been under another audit policy. */
export interface PolicyEffect {
  readonly bytesBefore: number;
  readonly bytesAfter: number;
  readonly eventsBefore: number;
  readonly eventsAfter: number;
  /** Events for which the policy asks for more than the log has, so that `bytesAfter` is too low. */
  readonly eventsWantingMore: number;
  readonly rules: readonly RuleEffect[];
  readonly kept: number;
  /** Anomalies that would not be found, or only at a lower severity. */
  readonly lost: readonly ReportedAnomaly[];
  /** Anomalies that would be found without their cause, their culprit or the fields that change. */
  readonly lessExplained: readonly ReportedAnomaly[];
  /** Warnings that only the smaller log gives. */
  readonly gained: readonly ReportedAnomaly[];
}

function anomalyLines(title: string, anomalies: readonly ReportedAnomaly[]): string[] {
  const lines = anomalies.map(({ id, severity, detector, summary }) =>
    paragraph(`${id} ${severity} ${detector}: ${summary}`, 4, '  '),
  );
  return lines.length > 0 ? [title, ...lines] : [];
}

function summaryBlocks(effect: PolicyEffect): string[][] {
  const { bytesBefore, bytesAfter, eventsBefore, eventsAfter, eventsWantingMore, kept, lost } = effect;
  const saving = bytesAfter < bytesBefore ? `${percent(1 - bytesAfter / bytesBefore)} less` : 'no less';
  const caveat = `For ${count(eventsWantingMore, 'event')} the policy asks for more detail than this log has, so a real log would be larger.`;
  return [
    [
      `The log's ${bytes(bytesBefore)} would be ${bytes(bytesAfter)} (${saving}), with ${whole(eventsAfter)} of its ${count(eventsBefore, 'event')}.`,
      `${whole(kept)} of ${count(kept + lost.length, 'anomaly', 'anomalies')} would be kept.`,
      ...(eventsWantingMore > 0 ? [caveat] : []),
    ],
    anomalyLines('Lost', lost),
    anomalyLines('Kept, but with less about the cause', effect.lessExplained),
    anomalyLines('Reported only under this policy', effect.gained),
  ];
}

export const renderPolicySummary = (effect: PolicyEffect) => joinBlocks(summaryBlocks(effect));

export function renderPolicyEffect(effect: PolicyEffect): string {
  const rows = effect.rules.map(({ rule, level, events, bytesBefore, bytesAfter }) => [
    rule === null ? 'none' : String(rule),
    whole(events),
    bytes(bytesBefore),
    bytes(bytesAfter),
    level,
  ]);
  return joinBlocks([
    ...summaryBlocks(effect),
    columns(['RULE', 'EVENTS', 'BEFORE', 'AFTER', 'LEVEL'], rows, 4),
  ]);
}
