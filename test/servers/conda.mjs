// Kubernetes, etcd, Helm and Compose from conda-forge, installed on first use.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const PACKAGES = ['kubernetes-server', 'kubernetes-client', 'etcd', 'kubernetes-helm', 'docker-compose'];
const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'loopwatch', 'kubernetes');

function install() {
  rmSync(prefix, { recursive: true, force: true });
  const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...PACKAGES];
  const { error, status, stderr } = spawnSync('micromamba', args, { encoding: 'utf8' });
  if (error) throw new Error('These tests need micromamba on the PATH.', { cause: error });
  if (status !== 0) throw new Error(`micromamba ${args.join(' ')} failed:\n${stderr}`);
}

/** The path of a program such as `kube-apiserver`, `kubectl` or `helm`. */
export function condaProgram(name) {
  const path = join(prefix, 'bin', name);
  if (!existsSync(path)) install();
  return path;
}
