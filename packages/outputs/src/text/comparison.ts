import { type ComparedAnomaly, type Comparison, VERDICTS } from '@loopwatch/fleet';
import { printable, shorten } from '../wording/printable';
import { whole } from '../wording/quantities';
import {
  type Colors,
  colorsFor,
  factLines,
  joinBlocks,
  paragraph,
  remedyLines,
  type TextOptions,
} from './layout';

function verdictBlock(anomaly: ComparedAnomaly, namesCluster: boolean, colors: Colors): string[] {
  const { verdict, detector, severity, cluster, muted } = anomaly;
  const paint = { new: colors.red, persists: colors.red, inconclusive: colors.yellow, fixed: colors.green }[
    verdict
  ];
  const title = shorten(printable(namesCluster ? `${detector} in ${cluster}` : detector), 60);
  const needsWork = (verdict === 'new' || verdict === 'persists') && severity !== 'info' && !muted;
  return [
    `${colors.bold(`${paint(verdict.toUpperCase())} ${title}`)}, ${severity}${muted ? ', muted' : ''}`,
    paragraph(anomaly.summary, 2),
    ...factLines([['Why', [anomaly.reason]]], colors),
    ...(needsWork ? remedyLines(anomaly.remedy, colors) : []),
  ];
}

export function renderComparison({ anomalies }: Comparison, options: TextOptions = {}): string {
  if (anomalies.length === 0) return 'No anomaly in either log\n';
  const colors = colorsFor(options);
  const totals = VERDICTS.map((verdict) => {
    const total = anomalies.filter((anomaly) => anomaly.verdict === verdict).length;
    return `${whole(total)} ${verdict === 'persists' && total !== 1 ? 'persist' : verdict}`;
  });
  const namesCluster = new Set(anomalies.map(({ cluster }) => cluster)).size > 1;
  return joinBlocks([
    [colors.bold(totals.join(', '))],
    ...anomalies.map((anomaly) => verdictBlock(anomaly, namesCluster, colors)),
  ]);
}
