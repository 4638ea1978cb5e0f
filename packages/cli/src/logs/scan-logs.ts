import { LogScan } from '@loopwatch/core';
import { buildReport, type Report } from '@loopwatch/fleet';
import type { Config } from '../config/config';
import { parseInput } from './input';
import { readLogs } from './read-logs';
import { SpillFile } from './spill-file';

export async function scanLogs(paths: readonly string[], config: Config): Promise<Report> {
  const scan = new LogScan(config.engine, new SpillFile());
  const discards = await readLogs(paths.map(parseInput), config.decoders, (block) => scan.add(block));
  return buildReport(scan.finish(), discards, config.settings, Date.now());
}
