// Usage: node scripts/toggle-prepare.mjs on|off, around `npm pack`.
// npm 11 warns of a `prepare` script even in a tarball, which is built already. A git URL needs the script, and at the
// root: a global install runs no workspace's. `npm pkg` is not used, because it would inherit the flags of `npm pack`.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
manifest.scripts.prepare = process.argv[2] === 'on' ? 'node scripts/ensure-built.mjs' : undefined;
// Any Node process that starts meanwhile reads the file.
writeFileSync('package.json.new', `${JSON.stringify(manifest, null, 2)}\n`);
renameSync('package.json.new', 'package.json');
