// A real API server posts to one address, where first an embedded worker listens and then one on Kafka.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { scratchFolder } from '../e2e/support/binary';
import { event, eventList, START } from '../e2e/support/events';
import { createAuthority } from '../servers/control-plane-certificates.mjs';
import { startControlPlane } from '../servers/control-plane.mjs';
import { startKafka } from '../servers/kafka.mjs';
import { freePorts, waitFor } from '../servers/process.mjs';
import { startWorker } from '../servers/worker.mjs';

const TOKEN = 'the-token-of-the-lab-cluster';
const SETTINGS = '/api/v1/namespaces/default/configmaps/settings';
const SERVICES = '/api/v1/namespaces/default/services';
const { folder, save, loopwatch } = scratchFolder();
const authority = createAuthority(folder);
// A fault must last five minutes by default.
const detectors = { 'hot-loop': { minMinutes: 1 }, 'rbac-denial': { minMinutes: 1 } };

let controlPlane, kafka, looper, reader, config, gatewayUrl, clients;

async function call(url: string, ca: string, token: string, method = 'GET', body?: string) {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    'user-agent': 'lab/v1.0.0',
  };
  const [response] = await once(
    request(url, { method, headers, ca: readFileSync(ca) }).end(body),
    'response',
  );
  return { status: response.statusCode, body: await text(response) };
}

const callApi = ({ token }, path: string, method?: string, body?: string) =>
  call(controlPlane.url + path, controlPlane.ca, token, method, body);
const postAs = (token: string) =>
  call(
    gatewayUrl,
    authority.ca,
    token,
    'POST',
    eventList([event({ user: 'intruder', second: (Date.now() - START) / 1000 })]),
  );

beforeAll(async () => {
  const [port] = await freePorts(1);
  const { cert, key } = authority.server('gateway');
  save('tokens/lab', TOKEN);
  gatewayUrl = `https://127.0.0.1:${port}/audit`;
  const gateway = {
    listen: `127.0.0.1:${port}`,
    tokenFolder: `${folder}/tokens`,
    tls: { certFile: cert, keyFile: key },
  };
  config = { detectors, gateway };

  controlPlane = await startControlPlane({
    auditWebhook: { url: gatewayUrl, ca: authority.ca, token: TOKEN },
  });
  const { kubectl, serviceAccount } = controlPlane;
  [looper, reader] = await Promise.all([
    serviceAccount('default', 'looper'),
    serviceAccount('default', 'reader'),
  ]);
  await kubectl(['create', 'configmap', 'settings', '--from-literal=password=hunter2']);
  await kubectl(['create', 'role', 'looper', '--verb=update', '--resource=configmaps']);
  await kubectl(['create', 'rolebinding', 'looper', '--role=looper', '--serviceaccount=default:looper']);
  const unchanged = await kubectl(['get', '--raw', SETTINGS]);
  clients = setInterval(
    () => void Promise.allSettled([callApi(looper, SETTINGS, 'PUT', unchanged), callApi(reader, SERVICES)]),
    1000,
  );
  kafka = await startKafka();
});

afterAll(async () => {
  clearInterval(clients);
  await Promise.all([controlPlane?.stop(), kafka?.stop()]);
});

describe.each([
  ['embedded', () => ['--embedded']],
  ['through Kafka', () => ['--brokers', kafka.brokers.join(), '--role', 'gateway,extract,detect,fleet']],
])('%s', (mode, args) => {
  let worker;
  beforeAll(async () => (worker = await startWorker(args(), { config })));
  afterAll(() => worker?.stop('SIGKILL'));

  test('a looping client shows up, and a wrong token stores nothing', async () => {
    expect((await postAs('not-the-token-of-any-cluster')).status).toBe(401);
    const isLoop = ({ detector }) => detector === 'hot-loop';
    const report = await worker.waitForReport('the loop', ({ anomalies }) => anomalies.some(isLoop));
    expect(report.anomalies.filter(isLoop)).toMatchObject([
      { cluster: 'lab', state: 'open', severity: 'warning', users: [looper.user], resources: ['configmaps'] },
    ]);
    expect(report.clusters).toMatchObject([
      { name: 'lab', blindSpots: expect.not.arrayContaining(['bodies']) },
    ]);
    expect(report.input).toMatchObject({ skipped: 0, rejected: 0 });
    expect(JSON.stringify(report) + worker.output()).not.toMatch(/intruder|hunter2/);
  });

  if (mode === 'through Kafka') {
    test('with the broker gone, nothing is acknowledged, and the worker stays alive', async () => {
      await kafka.stopBroker(1, 'SIGKILL');
      expect((await postAs(TOKEN)).status).toBe(503);
      expect((await worker.get('/healthz')).status).toBe(200);
    });
  }

  test('SIGTERM ends it cleanly', async () => {
    expect(await worker.stop()).toBe(0);
  });
});

test('a real denial is found, and the suggested role cures it and grants no more', async () => {
  const args = [
    'scan',
    controlPlane.auditLog,
    '-o',
    'json',
    '-c',
    save('scan.yaml', JSON.stringify({ detectors })),
  ];
  const denial = await waitFor(
    'the denial to have lasted a minute',
    () =>
      loopwatch(args)
        .json()
        .anomalies.find(({ detector }) => detector === 'rbac-denial'),
    { seconds: 150 },
  );
  expect(denial).toMatchObject({ users: [reader.user], verbs: ['list'], resources: ['services'] });
  expect((await callApi(reader, SERVICES)).status).toBe(403);

  await controlPlane.kubectl(['apply', '-f', '-'], {
    input: denial.remedy.slice(denial.remedy.indexOf('\napiVersion:')),
  });
  await waitFor('the call to succeed', async () => (await callApi(reader, SERVICES)).status === 200);
  expect((await callApi(reader, '/api/v1/services')).status).toBe(403);
  expect((await callApi(reader, SETTINGS)).status).toBe(403);
});
