// Builds the two files that cannot be part of the main bundle: the scanner and the worker thread that runs it.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { main as compile } from 'assemblyscript/asc';
import { build } from 'esbuild';

// TypeScript has no decorators on functions, so the source has them as comments, which the linter can read.
function readFile(name, folder) {
  const path = resolve(folder, name);
  return existsSync(path) ? readFileSync(path, 'utf8').replaceAll(/^\/\/ @inline$/gm, '@inline') : null;
}

const { error } = await compile(
  [
    ['assembly/index.ts', '--outFile', 'dist/scanner.wasm'],
    ['--enable', 'simd', '--optimizeLevel', '3', '--noAssert'],
    // No collector and no imports, and zeros below the static data: see assembly/memory.ts.
    ['--runtime', 'stub', '--use', 'abort=', '--memoryBase', '1024'],
    // `--debug` keeps the names of functions for a profiler.
    process.argv.slice(2),
  ].flat(),
  { readFile, stderr: process.stderr },
);
if (error) throw error;

await build({ entryPoints: ['src/files/scan-worker.ts'], outdir: 'dist', bundle: true, platform: 'node' });
