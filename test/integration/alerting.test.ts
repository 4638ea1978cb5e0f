import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { startReceiver, WEBHOOK_SECRET } from '../../packages/outputs/test/receiver';
import { FAULTY_VERSION, seededFleet, writeFleet } from '../e2e/fleet/seeded-fleet.mjs';
import { startAlertmanager } from '../servers/alertmanager.mjs';
import { debianProgram } from '../servers/debian.mjs';
import { startKafka } from '../servers/kafka.mjs';
import { freePorts, waitFor } from '../servers/process.mjs';
import { startPrometheus } from '../servers/prometheus.mjs';
import { BINARY, startWorker } from '../servers/worker.mjs';

const FILES = 'helm/loopwatch/files';
const folder = mkdtempSync(join(tmpdir(), 'loopwatch-alerting-'));
const running = [];
let kafka;

async function keep(starting) {
  running.push(await starting);
  return running.at(-1);
}
const stopAll = () => Promise.all(running.splice(0).map((server) => server.stop('SIGKILL')));

beforeAll(async () => (kafka = await startKafka()));
afterAll(async () => {
  await kafka.stop();
  rmSync(folder, { recursive: true });
});

/** Each record's key names its cluster. */
function produce(topic, fleet, options, moreRecords = []) {
  const file = join(folder, 'records');
  const records = fleet.flatMap(({ name, log }) => log(options).map((line) => `${name}\t${line}`));
  writeFileSync(file, [...records, ...moreRecords].join('\n'));
  execFileSync(debianProgram('kcat'), [
    '-P',
    '-b',
    kafka.brokers.join(),
    '-t',
    topic,
    '-K',
    '\t',
    '-l',
    file,
  ]);
  return records.length;
}

function run(topic, notifications, env) {
  const config = { kafka: { clusterName: { from: 'key' }, partitions: 2 }, notifications };
  const args = ['--brokers', kafka.brokers.join(), '--topic', topic, '--prefix', `${topic}-lw`];
  return keep(startWorker(args, { config, env: { KEY: WEBHOOK_SECRET, ...env } }));
}

const hook = { type: 'webhook', url: { env: 'HOOK' }, secret: { env: 'KEY' } };
const eventsAt = ({ requests }) =>
  requests.map(({ body, headers }) => new Webhook(WEBHOOK_SECRET).verify(body, headers).type);

describe('an incident, from its first denial to its fix', () => {
  const fleet = seededFleet({ seed: 1, size: 30, share: 0.1 });
  const start = Date.now() - 18 * 60_000;
  const affected = fleet.filter(({ version, runsClient }) => version === FAULTY_VERSION && runsClient);
  let worker, webhook, pager, alertmanager, port, startOurWorker;
  const startOurAlertmanager = async () =>
    (alertmanager = await keep(startAlertmanager({ port, webhook: pager.url })));
  const pages = () => pager.requests.map(({ json }) => `${json.status} ${json.commonLabels.detector}`);

  beforeAll(async () => {
    [webhook, pager, [port]] = [await keep(startReceiver()), await keep(startReceiver()), await freePorts(1)];
    produce('live', fleet, { start, to: 8 }, [`${fleet[0].name}\tnot an audit event`]);
    const receivers = { hook, am: { type: 'alertmanager', url: { env: 'AM' }, resendSeconds: 2 } };
    const env = { HOOK: webhook.url, AM: `http://127.0.0.1:${port}` };
    startOurWorker = async () => (worker = await run('live', { receivers, waitSeconds: 3 }, env));
    await startOurWorker();
  });
  afterAll(stopAll);

  test('reaches the webhook while Alertmanager is down, and the failures show', async () => {
    await worker.waitFor('the webhook', () => webhook.requests.length > 0);
    await worker.waitFor('failures', async () =>
      /failures_total\{receiver="am"\} [2-9]/.test(await worker.metrics()),
    );
    expect(eventsAt(webhook)).toEqual(['incident.opened']);
  });

  test('shows in every dashboard query, from metrics that promtool accepts', async () => {
    const check = spawnSync(debianProgram('promtool'), ['check', 'metrics'], {
      input: await worker.metrics(),
      encoding: 'utf8',
    });
    expect(check).toMatchObject({ status: 0, stderr: '' });

    const prometheus = await keep(
      startPrometheus({ target: worker.url, ruleFiles: [resolve(FILES, 'rules.yaml')] }),
    );
    const queries = readdirSync(`${FILES}/dashboards`)
      .flatMap((file) => JSON.parse(readFileSync(`${FILES}/dashboards/${file}`, 'utf8')).panels)
      .flatMap(({ targets }) => targets)
      .map(({ expr }) =>
        expr
          .replaceAll('$cluster', affected[0].name)
          .replaceAll('$price', '0.5')
          .replace(/\$__(rate_interval|range)/g, '1m'),
      )
      // There is no last week, and no growth to divide by.
      .map((query) =>
        query.includes('offset 7d')
          ? query.replaceAll(' offset 7d', '').replaceAll('increase(', 'last_over_time(')
          : query,
      )
      // No event arrives meanwhile, and a quantile of no requests is NaN, so those are taken of the totals.
      .map((query) => query.replace(/\brate(?=\(\w+_bucket)/, 'last_over_time'));
    const values = async (query) =>
      (await prometheus.api('query', { query })).result.map(({ value }) => Number(value[1]));
    await waitFor(
      'a few scrapes',
      async () => (await values('count_over_time(loopwatch_clusters[1m])'))[0] >= 3,
    );

    const empty = [];
    for (const query of queries) if (!(await values(query)).some(Number.isFinite)) empty.push(query);
    expect([queries.length > 40, empty]).toEqual([true, []]);
    expect(
      await prometheus.api('label/cluster/values', { 'match[]': 'loopwatch_cluster_info' }),
    ).toHaveLength(30);

    const onlyInTrouble = [
      'partition_held_seconds',
      'topic_unreadable_seconds',
      'cluster_detector_errors',
      'cluster_over_budget',
      'config_restart_needed',
    ];
    const onlyWithGateway = ['gateway_responses_total'];
    const absent = [...onlyInTrouble, ...onlyWithGateway].map((name) => `loopwatch_${name}`);
    const exported = await prometheus.api('label/__name__/values');
    const named = new Set(readFileSync(`${FILES}/rules.yaml`, 'utf8').match(/loopwatch_\w+/g));
    expect([...absent, ...exported]).toEqual(expect.arrayContaining([...named]));
    const { alerts } = await prometheus.api('alerts');
    expect(alerts.map(({ labels }) => labels.alertname)).toContain('LoopwatchDeliveryFailing');
    await prometheus.stop();
  });

  test('arrives as one alert once Alertmanager is up', async () => {
    await startOurAlertmanager();
    await worker.waitFor('the page', () => pager.requests.length > 0);
    expect(pages()).toEqual(['firing rbac-denial']);
    await worker.waitFor('the split', async () => {
      const [alert, ...others] = await alertmanager.alerts();
      const split = `${affected.length} of ${affected.length} clusters on ${FAULTY_VERSION}, 0 of`;
      return others.length === 0 && alert.annotations.split.startsWith(split);
    });
  });

  test('keeps firing when Alertmanager and the worker restart, and nobody is told twice', async () => {
    await Promise.all([alertmanager.stop(), worker.stop()]);
    await Promise.all([startOurAlertmanager(), startOurWorker()]);
    await worker.waitFor('the alert to be sent again', () => pager.requests.length === 2);
    expect(eventsAt(webhook)).toEqual(['incident.opened']);
  });

  test('resolves after the fix', async () => {
    produce('live', fleet, { start, from: 8, isGranted: true });
    await worker.waitFor(
      'the end',
      () => pages().includes('resolved rbac-denial') && webhook.requests.length > 1,
    );
    expect(await alertmanager.alerts()).toEqual([]);
    expect(eventsAt(webhook)).toEqual(['incident.opened', 'incident.resolved']);
  });
});

describe('a seeded fleet of 1,000 clusters', () => {
  const fleet = seededFleet({ seed: 1, size: 1000, share: 0.03 });
  const scan = (options) =>
    JSON.parse(
      execFileSync(
        process.execPath,
        [BINARY, 'scan', '--format', 'json', ...writeFleet(folder, fleet, options)],
        {
          encoding: 'utf8',
          maxBuffer: Infinity,
        },
      ),
    );
  const loud = (findings) => findings.filter(({ severity }) => severity !== 'info');
  afterAll(stopAll);

  test('with a denial in one version: one incident, the right split and one notification, from scan and run alike', async () => {
    const scanned = scan({ to: 12 });
    const [incident, ...others] = loud(scanned.incidents);
    expect(others).toEqual([]);

    // A thin log that happens to hold no read is no witness against a denied list.
    const blind = scanned.clusters
      .filter(({ blindSpots }) => blindSpots.includes('reads'))
      .map(({ name }) => name);
    const witnesses = fleet.filter(({ name, runsClient }) => runsClient && !blind.includes(name));
    const groups = [...new Set(fleet.map(({ version }) => version))].map((value) => {
      const total = witnesses.filter(({ version }) => version === value).length;
      return { value, affected: value === FAULTY_VERSION ? total : 0, total };
    });
    expect(incident.splits[0]).toMatchObject({
      by: 'version',
      supported: true,
      groups: expect.arrayContaining(groups),
    });

    const webhook = await keep(startReceiver());
    const events = produce('fleet', fleet, { to: 12 });
    const worker = await run('fleet', { receivers: { hook }, waitSeconds: 5 }, { HOOK: webhook.url });
    await worker.waitForReport('every event', ({ input }) => input.events === events, { seconds: 150 });
    await worker.waitFor(
      'the same incidents',
      async () => (expect((await worker.report()).incidents).toEqual(scanned.incidents), true),
    );
    await worker.waitFor('the notification', () => webhook.requests.length > 0);

    const series = (await worker.metrics()).split('\n').filter((line) => !line.startsWith('#'));
    expect(series.filter((line) => line.startsWith('loopwatch_cluster_info'))).toHaveLength(1000);
    expect(series.length).toBeLessThanOrEqual(100_000);
    expect(eventsAt(webhook)).toEqual(['incident.opened']);
  }, 300_000);

  test('without the fault: no warning', () => {
    const { clusters, anomalies } = scan({ to: 12, faulty: false });
    expect([clusters.length, loud(anomalies)]).toEqual([1000, []]);
  });
});
