// No container runs here. This checks what can be checked without an engine.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../packages/cli/src/config/config';
import { REPOSITORY } from '../e2e/support/binary';
import { condaProgram } from '../servers/conda.mjs';

const FOLDER = join(REPOSITORY, 'docker');

test('the Compose file is valid, mounts files that exist, and publishes on loopback only', () => {
  const resolved = execFileSync(condaProgram('docker-compose'), ['config', '--format', 'json'], {
    cwd: FOLDER,
  });
  const { services } = JSON.parse(resolved.toString());
  const all = (key: string) => Object.values(services).flatMap((service) => service[key] ?? []);
  expect(Object.keys(services)).toEqual([
    'alertmanager',
    'grafana',
    'kafka',
    'loopwatch',
    'prometheus',
    'replay',
  ]);
  expect(all('volumes').filter(({ source }) => !existsSync(source))).toEqual([]);
  expect(all('ports').map(({ host_ip }) => host_ip)).toEqual(Array(4).fill('127.0.0.1'));
  expect(existsSync(join(REPOSITORY, 'test', services.replay.entrypoint.at(-1)))).toBe(true);
});

test('its config for loopwatch loads', async () => {
  const { settings } = await loadConfig(join(FOLDER, 'loopwatch.yaml'));
  expect(Object.keys(settings.notifications.receivers)).toEqual(['alertmanager']);
});
