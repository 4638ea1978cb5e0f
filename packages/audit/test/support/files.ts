import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { readPaths } from '../../src';
import { goJson } from './events';

export const toLines = (records) => records.map((record) => `${goJson(record)}\n`).join('');

/** Returns a function that writes a file in a folder that is removed after the tests. */
export function useFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-audit-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return (name, content) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  };
}

export async function readFiles(inputs, options = {}) {
  const total = { blocks: [], events: 0, skipped: 0, declined: 0, rejections: [] };
  for await (const result of readPaths(typeof inputs === 'string' ? [{ path: inputs }] : inputs, options)) {
    total.blocks.push(...result.blocks);
    total.rejections = total.rejections.concat(
      result.rejections.map(({ line, reason }) => `${line}: ${reason}`),
    );
    for (const count of ['events', 'skipped', 'declined']) total[count] += result[count];
  }
  return total;
}
