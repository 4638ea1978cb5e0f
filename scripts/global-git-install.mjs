// npm prepares a git dependency by running `npm install` in a temporary clone. In a global install that run is
// global too: it links the clone into the global folder, and the package is then unpacked through a link whose
// target is about to be deleted. So the link must become a folder again.
// `bundleDependencies` in package.json is part of the cure: it makes npm unpack the package before its dependencies.
// Any library would do. Google's is chosen because it needs the deprecated `node-domexception`, of which npm warns
// unless it comes in the package.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

export function mendGlobalGitInstall(root) {
  const { npm_config_global, npm_config_global_prefix, _PACOTE_NO_PREPARE_: isInnerRun } = process.env;
  if (npm_config_global !== 'true' || isInnerRun || !basename(root).startsWith('git-clone')) return;
  const installed = join(
    npm_config_global_prefix,
    process.platform === 'win32' ? '' : 'lib',
    'node_modules/loopwatch',
  );
  const isLink = lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || realpathSync(installed) !== realpathSync(root)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}
