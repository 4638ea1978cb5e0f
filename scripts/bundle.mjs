// Joins the workspaces into the one installable package. Third-party packages stay dependencies.
import { cpSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const ENTRY_POINTS = {
  cli: 'packages/cli/src/main.ts',
  index: 'packages/core/src/plugin-api.ts',
};

const thirdPartyIsExternal = {
  name: 'third-party-is-external',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      kind === 'entry-point' || path.startsWith('@loopwatch/') ? undefined : { path, external: true },
    );
  },
};

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: ENTRY_POINTS,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
  plugins: [thirdPartyIsExternal],
  logLevel: 'warning',
});
cpSync('packages/core/dist', 'dist/types', { recursive: true });
