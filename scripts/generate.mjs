// Writes the files that are made from source: docs/configuration.md, the dashboards and the alert rules.
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { format, resolveConfig } from 'prettier';
import '../monitoring/generate.mjs';

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

// Node.js 20 cannot import TypeScript.
const outfile = inRepository('node_modules/.cache/loopwatch/reference.cjs');
await build({
  entryPoints: [inRepository('packages/cli/src/config/reference.ts')],
  bundle: true,
  platform: 'node',
  outfile,
});
const { configurationPage } = createRequire(import.meta.url)(outfile);

const filepath = inRepository('docs/configuration.md');
writeFileSync(filepath, await format(configurationPage(), { ...(await resolveConfig(filepath)), filepath }));
