// Debian's Prometheus, on loopback.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { debianProgram } from './debian.mjs';
import { freePorts, startProcess } from './process.mjs';

/** Scrapes the URL `target` every second, and evaluates the rule files as often. */
export async function startPrometheus({ target, ruleFiles = [] }) {
  const program = debianProgram('prometheus');
  const folder = mkdtempSync(join(tmpdir(), 'loopwatch-prometheus-'));
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ruleFiles,
    scrape_configs: [{ job_name: 'loopwatch', static_configs: [{ targets: [new URL(target).host] }] }],
  };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify(config));
  const [port] = await freePorts(1);
  const server = startProcess(program, [
    `--config.file=${join(folder, 'config.yaml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  void server.exited.then(() => rmSync(folder, { recursive: true }));
  const url = `http://127.0.0.1:${port}`;
  await server.waitFor('Prometheus to be ready', async () => (await fetch(`${url}/-/ready`)).ok);

  /** The `data` of an answer of the HTTP API. */
  async function api(path, parameters = {}) {
    const answer = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== 'success') throw new Error(`${JSON.stringify(parameters)}: ${answer.error}`);
    return answer.data;
  }
  return { api, stop: () => server.stop('SIGKILL') };
}
