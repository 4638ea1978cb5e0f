// Usage: node test/fuzz/main.mjs [SECONDS] [SEED], after `npm run build`.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));
const [seconds = '600', seed = `${Date.now() % 2 ** 31}`] = process.argv.slice(2);
const HANG_SECONDS = 60;

const folder = mkdtempSync(join(tmpdir(), 'loopwatch-fuzz-'));
const outfile = join(folder, 'fuzz.cjs');
await build({
  entryPoints: [join(root, 'test/fuzz/fuzz.ts')],
  outfile,
  bundle: true,
  platform: 'node',
  define: { __dirname: JSON.stringify(join(root, 'packages/audit/src')) },
});
console.log(`Fuzzing the scanner for ${seconds} s with seed ${seed}`);
// In a process of its own, because a scanner that hangs cannot be interrupted from within.
const { status, error } = spawnSync(process.execPath, [outfile, seconds, seed], {
  cwd: root,
  stdio: 'inherit',
  timeout: (Number(seconds) + HANG_SECONDS) * 1000,
});
rmSync(folder, { recursive: true });
if (error) console.error(`The fuzzer hung or did not start: ${error.message}`);
process.exitCode = status ?? 1;
