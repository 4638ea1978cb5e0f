import type { Input } from '@loopwatch/audit';
import { existsSync } from 'node:fs';

/** Reads `[CLUSTER=]PATH`. A path that exists is a path, since exports name folders like `date=2026-01-31`. */
export function parseInput(argument: string): Input {
  const [, cluster, path] = /^([^=/]+)=(.+)$/.exec(argument) ?? [];
  return path === undefined || existsSync(argument) ? { path: argument } : { cluster, path };
}
