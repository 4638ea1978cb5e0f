import { anomaly, client, member, members, report } from '../../fleet/test/builders';
import { createMetrics } from '../src/metrics';
import { metricsSchema } from '../src/settings';
import { hostileReport, UNPRINTABLE } from './hostile';

const metrics = createMetrics(() => metricsSchema.parse(undefined), '1.2.3');
const seriesOf = async (snapshot) =>
  (await metrics.render(snapshot)).split('\n').filter((line) => line && !line.startsWith('#'));

test('exports requests, top talkers and anomalies, with the muted ones apart', async () => {
  const anomalies = [
    anomaly(),
    anomaly({ kind: 'b' }),
    anomaly({ detector: 'churn' }),
    anomaly({ state: 'resolved' }),
  ];
  const found = report([member('prod', { anomalies, clients: [client('ci', 90, 'helm/v3.1')] })], {
    mutes: [{ detector: 'churn', reason: 'known' }],
  });
  expect(await seriesOf({ report: found })).toEqual(
    expect.arrayContaining([
      'loopwatch_leader 1',
      'loopwatch_requests_total{cluster="prod",verb="get",outcome="success"} 1000',
      'loopwatch_client_requests_per_second{cluster="prod",user="ci",agent="helm"} 1.5',
      'loopwatch_open_anomalies{cluster="prod",detector="rbac-denial",severity="warning",muted="false"} 2',
      'loopwatch_open_anomalies{cluster="prod",detector="churn",severity="warning",muted="true"} 1',
      'loopwatch_open_incidents{severity="warning"} 2',
    ]),
  );
});

describe('latency, the unexplained share, the owner and the budget', () => {
  const took = (verb, fast, slow) => ({
    verb,
    counts: [fast, 0, 0, 0, 0, 0, 0, 0, slow],
    sumSeconds: 40 * slow,
  });
  const summary = {
    anomalies: [anomaly()],
    latency: [took('create', 3, 1), took('patch', 4, 0), took('list', 1, 0)],
    accounted: { faults: 80, expected: 670, unexplained: 250 },
    overBudget: { since: '', budgetMiB: 1, message: '' },
  };
  const found = report([member('prod', summary)], { owners: [{ owner: 'scaling' }] });

  test('are exported', async () => {
    expect(await seriesOf({ report: found })).toEqual(
      expect.arrayContaining([
        'loopwatch_request_duration_seconds_bucket{cluster="prod",call="write",le="30"} 7',
        'loopwatch_request_duration_seconds_bucket{cluster="prod",call="write",le="+Inf"} 8',
        'loopwatch_request_duration_seconds_sum{cluster="prod",call="write"} 40',
        'loopwatch_request_duration_seconds_count{cluster="prod",call="list"} 1',
        'loopwatch_cluster_unexplained_ratio{cluster="prod"} 0.25',
        'loopwatch_cluster_over_budget{cluster="prod"} 1',
        expect.stringMatching(/^loopwatch_incident_clusters\{.*owner="scaling"\} 1$/),
      ]),
    );
  });

  test('a shortage of series leaves out whole histograms', async () => {
    const text = await createMetrics(() => metricsSchema.parse({ maxClusterSeries: 25 }), '1').render({
      report: found,
    });
    expect(text.match(/^loopwatch_request_duration/gm)).toHaveLength(11);
  });
});

test('a worker that does not lead exports its own roles, and nothing of the fleet', async () => {
  await metrics.render({ report: report(members('c', 2)) });
  const lag = [{ topic: 'k8s-audit', partition: 2, records: 7 }];
  const series = await seriesOf({
    extract: { lag, records: 9, events: 5, skipped: 1, rejected: { a: 1, b: 2 }, declined: 0, bytesRead: 99 },
    notifications: [
      { receiver: 'chat', delivered: 1, failures: 4, refused: 0, queued: 2, deferred: 0, failing: true },
    ],
  });
  expect(series).toEqual(
    expect.arrayContaining([
      'loopwatch_leader 0',
      'loopwatch_lag_records{role="extract",topic="k8s-audit",partition="2"} 7',
      'loopwatch_rejected_records_total 3',
      'loopwatch_reject_reasons_total{reason="b"} 2',
      'loopwatch_notification_failures_total{receiver="chat"} 4',
      'loopwatch_receiver_failing{receiver="chat"} 1',
    ]),
  );
  expect(series.filter((line) => /cluster=|loopwatch_detect/.test(line))).toEqual([]);
});

test('1,000 clusters that have every series stay under 100,000, and say so', async () => {
  const verbs = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection', 'other'];
  const outcomes = ['success', 'denied', 'throttled', 'client-error', 'server-error', 'unknown'];
  const one = report([
    member('c', {
      totals: verbs.flatMap((verb) => outcomes.map((outcome) => ({ verb, outcome, requests: 1 }))),
      clients: Array.from({ length: 200 }, (_, index) => client(`user${index}`, 1)),
      anomalies: Array.from({ length: 35 }, (_, index) => anomaly({ detector: `rule${index}` })),
    }),
  ]);
  const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
  const series = await seriesOf({
    report: {
      ...one,
      clusters: names.map((name) => ({ ...one.clusters[0], name })),
      anomalies: names.flatMap((cluster) => one.anomalies.map((fault) => ({ ...fault, cluster }))),
    },
  });
  expect(series.length).toBeLessThanOrEqual(100_000);
  expect(series).toContain('loopwatch_omitted_series 7000');
  expect(series.filter((line) => line.includes('_per_second{cluster="c999"'))).toHaveLength(3);
});

test('label values stay text, and cannot pass for other labels', async () => {
  const series = await seriesOf({ report: hostileReport() });
  expect(series.join('\n')).not.toMatch(UNPRINTABLE);
  expect(series.filter((line) => !/^(loopwatch|process|nodejs)_/.test(line))).toEqual([]);

  const clients = [client('b', 60, 'a,cluster:c,user:x'), client('x,cluster:c,user:b', 120, 'a')];
  const talkers = await seriesOf({ report: report([member('c', { clients })]) });
  expect(talkers.filter((line) => line.includes('_per_second'))).toHaveLength(2);
});

test('names that are alike once they are cut make one series, and a comma stays a comma', async () => {
  const long = 'x'.repeat(300);
  const clients = [client(`${long}a`, 60), client(`${long}b`, 120), client('CN=ci,O=dev', 30)];
  const series = await seriesOf({ report: report([member('prod', { clients })]) });
  expect(series.filter((line) => line.startsWith('loopwatch_client_requests_per_second'))).toEqual([
    expect.stringMatching(/user="x+…".* 3$/),
    expect.stringMatching(/user="CN=ci,O=dev".* 0.5$/),
  ]);
});

test('the cluster label can have another name', async () => {
  const renamed = createMetrics(() => metricsSchema.parse({ clusterLabel: 'audited' }), '1.2.3');
  const snapshot = { report: report([member('prod', { anomalies: [anomaly()] })]) };
  const ofProd = (text: string) => text.split('\n').filter((line) => line.includes('"prod"'));
  const expected = ofProd(await metrics.render(snapshot)).map((line) => line.replace('cluster=', 'audited='));
  expect([expected.length > 3, ofProd(await renamed.render(snapshot))]).toEqual([true, expected]);
});
