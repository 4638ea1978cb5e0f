// Installs and builds when either is missing or stale, so that every npm script works in a fresh clone.
// It writes only to standard error, because `npx loopwatch` runs it ahead of a report.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { mendGlobalGitInstall } from './global-git-install.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const NOT_SOURCE = new Set(['node_modules', 'dist', 'test', '.turbo']);

function run(command) {
  // npm refuses a global install's `--allow-scripts` in a project, and these commands run no install script.
  const env = { ...process.env, npm_config_allow_scripts: undefined, TURBO_TELEMETRY_DISABLED: '1' };
  const { status } = spawnSync(command, { cwd: root, env, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function lastChange(folder) {
  const times = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !NOT_SOURCE.has(entry.name))
    .map((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? lastChange(path) : statSync(path).mtimeMs;
    });
  return Math.max(0, ...times);
}

function isStale() {
  const bundle = join(root, 'dist/cli.js');
  return !existsSync(bundle) || statSync(bundle).mtimeMs < lastChange(join(root, 'packages'));
}

if (!existsSync(join(root, 'node_modules/turbo'))) {
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --global=false');
}
if (process.argv.includes('--force') || isStale()) {
  run('npm exec --no --global=false -- turbo run bundle --output-logs=errors-only');
}
mendGlobalGitInstall(root);
