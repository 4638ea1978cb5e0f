// Programs from Debian 12's packages, installed on first use.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

const root = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'loopwatch', 'debian');

/** These packages would start a system service, so they are only unpacked, into the cache. */
const UNPACKED = {
  prometheus: 'prometheus',
  promtool: 'prometheus',
  'prometheus-alertmanager': 'prometheus-alertmanager',
};

function run(command, args, options) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  return execFileSync(command, args, {
    env,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: Infinity,
    ...options,
  });
}

function asRoot(...command) {
  if (process.getuid() === 0) run(command[0], command.slice(1));
  else run('sudo', ['--non-interactive', ...command]);
}

function unpack(name) {
  const downloads = mkdtempSync(join(tmpdir(), 'loopwatch-debs-'));
  try {
    run('apt-get', ['download', name], { cwd: downloads });
    mkdirSync(root, { recursive: true });
    for (const file of readdirSync(downloads)) run('dpkg-deb', ['--extract', join(downloads, file), root]);
  } finally {
    rmSync(downloads, { recursive: true });
  }
}

/** Debian's Alertmanager starts only if its templates are where the package would have put them. */
export function placeAlertmanagerTemplates() {
  const folder = '/usr/share/prometheus/alertmanager';
  for (const file of ['default.tmpl', 'email.tmpl'].map((name) => join(folder, name))) {
    if (!existsSync(file)) asRoot('install', '-D', '--mode=644', join(root, file), file);
  }
}

function install(name) {
  if (name in UNPACKED) return unpack(UNPACKED[name]);
  // These need their libraries. Without recommended packages they bring no server.
  asRoot('apt-get', 'install', '--yes', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120', name);
}

function find(name) {
  const folders = [...process.env.PATH.split(delimiter), join(root, 'usr', 'bin')];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** The path of `kcat`, `chromium`, `prometheus`, `promtool` or `prometheus-alertmanager`. */
export function debianProgram(name) {
  if (!find(name)) {
    try {
      install(name);
    } catch {
      // A new machine has no package lists yet, and an old one has stale lists.
      asRoot('apt-get', 'update');
      install(name);
    }
  }
  return find(name);
}
