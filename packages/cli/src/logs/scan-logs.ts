import type { Input } from '@loopwatch/audit';
import { LogScan } from '@loopwatch/core';
import { buildReport, type Report } from '@loopwatch/fleet';
import type { Config } from '../config/config';
import { readLogs } from './read-logs';
import { SpillFile } from './spill-file';

interface Scanned {
  readonly report: Report;
  /** The ids of lasting faults, such as a harmful label, that the logs show to be gone. */
  readonly undone: readonly string[];
}

export async function scanLogs(inputs: readonly Input[], config: Config): Promise<Scanned> {
  const scan = new LogScan(config.engine, new SpillFile());
  const discards = await readLogs(inputs, config.decoders, (block) => scan.add(block));
  const report = buildReport(scan.finish(), discards, config.settings, Date.now());
  return { report, undone: [...scan.undoneIds] };
}
