import type { Severity } from '@loopwatch/core';
import { compareReports, failingVerdicts } from '@loopwatch/fleet';
import { renderComparison } from '@loopwatch/outputs/text';
import { loadConfig } from '../config/config';
import { ExitStatus } from '../exit-status';
import { parseInput } from '../logs/input';
import { scanLogs } from '../logs/scan-logs';
import { asJson, textOptions } from '../terminal';
import { UsageError } from '../usage-error';

export interface CompareOptions {
  readonly format: 'text' | 'json';
  readonly failOn?: Severity;
  readonly config?: string;
}

export async function compare(before: string, after: string, options: CompareOptions): Promise<void> {
  const [first, second] = [parseInput(before), parseInput(after)];
  if (first.path === '-' && second.path === '-') {
    throw new UsageError('only one of the two logs can be standard input');
  }
  const config = await loadConfig(options.config);
  const earlier = await scanLogs([first], config);
  // Two logs of one cluster each are the same cluster, and an anomaly's id includes its name.
  const { clusters } = earlier.report;
  const cluster = second.cluster !== undefined && clusters.length === 1 ? clusters[0]!.name : second.cluster;
  const later = await scanLogs([{ ...second, cluster }], config);
  const comparison = compareReports(earlier.report, later.report, later.undone);
  process.stdout.write(
    options.format === 'json' ? asJson(comparison) : renderComparison(comparison, textOptions()),
  );
  if (options.failOn && failingVerdicts(comparison, options.failOn).length > 0)
    process.exitCode = ExitStatus.failed;
}
