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
  if ([before, after].every((argument) => parseInput(argument).path === '-')) {
    throw new UsageError('only one of the two logs can be standard input');
  }
  const config = await loadConfig(options.config);
  const earlier = await scanLogs([before], config);
  const later = await scanLogs([after], config);
  const comparison = compareReports(earlier.report, later.report, later.undone);
  process.stdout.write(
    options.format === 'json' ? asJson(comparison) : renderComparison(comparison, textOptions()),
  );
  if (options.failOn && failingVerdicts(comparison, options.failOn).length > 0)
    process.exitCode = ExitStatus.failed;
}
