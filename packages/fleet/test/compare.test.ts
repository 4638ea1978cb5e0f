import { compareReports, failingVerdicts } from '../src';
import { anomaly, at, AUTOSCALER, client, member, members, report, reportOf } from './builders';

const verdicts = (before, after, undone?) =>
  compareReports(reportOf(before), report([member('prod', after)]), undone).anomalies.map(
    ({ verdict, reason }) => `${verdict}: ${reason}`,
  );

test('a fault is fixed when a long enough log that could show it does not', () => {
  expect(verdicts(anomaly(), {})).toEqual(['fixed: Absent from 60 min of log, where 8 min is enough.']);
});

test('or when the later log shows it stop', () => {
  expect(verdicts(anomaly(), { anomalies: [anomaly({ state: 'resolved' })] })).toEqual([
    expect.stringMatching(/^fixed: It stops at/),
  ]);
});

test.each([
  ['is too short', { lastSeen: at(5) }, /covers 5 min, and it takes 8 min/],
  ['is mostly a hole', { minutes: 4 }, /covers 4 min/],
  ['has no reads', { blindSpots: ['reads'] }, /has no reads/],

  [
    'broke the detector',
    { detectorErrors: [{ detector: 'rbac-denial', message: '', count: 1 }] },
    /failed on/,
  ],
])('it is inconclusive when the later log %s', (_, after, reason) => {
  const [verdict] = verdicts(anomaly(), after);
  expect(verdict).toMatch(/^inconclusive/);
  expect(verdict).toMatch(reason);
});

test.each([
  [80, 'fixed'],
  [95, 'inconclusive'],
])('when the denials were 80 of %i failures, a later log with no failure is %s', (requests, verdict) => {
  const before = member('prod', {
    anomalies: [anomaly()],
    totals: [{ verb: 'list', outcome: 'denied', requests }],
  });
  const after = member('prod', { blindSpots: ['errors'] });
  expect(compareReports(report([before]), report([after])).anomalies).toMatchObject([{ verdict }]);
});

test.each([
  ['inconclusive', 11, 9],
  ['fixed', 11, 0.5],
  ['fixed', 15, 9],
])(
  'a 199 s loop is %s after %i minutes in which its client makes %d requests a minute',
  (verdict, minutes, rate) => {
    const cost = { ...anomaly().cost, requestsPerDay: 13_000 };
    const loop = anomaly({ detector: 'hot-loop', periodSeconds: 199, quietSeconds: 597, cost });
    expect(verdicts(loop, { minutes, clients: [client(AUTOSCALER, rate)] })[0]).toMatch(verdict);
  },
);

test('a blind spot that does not hide the fault is no obstacle', () => {
  expect(verdicts(anomaly(), { blindSpots: ['bodies', 'watches'] })[0]).toMatch(/^fixed/);
});

test('a harmful label is fixed only when the later log shows it undone', () => {
  const label = anomaly({ detector: 'admission-bypass', verbs: ['patch'], quietSeconds: null });
  expect(verdicts(label, {})[0]).toMatch(/^inconclusive/);
  expect(verdicts(label, {}, ['prod-0'])).toEqual(['fixed: The later log shows it undone.']);
});

test('a half fix persists, and says what is left', () => {
  const denied = (still) => ({
    evidence: {
      missingPermissions: Object.entries(still).map(([resource, stillDenied]) => ({
        verb: 'list',
        resource,
        stillDenied,
      })),
    },
  });
  const after = anomaly(denied({ csidrivers: false, csistoragecapacities: true }));
  expect(
    verdicts(anomaly(denied({ csidrivers: true, csistoragecapacities: true })), { anomalies: [after] }),
  ).toEqual(['persists: Half fixed. Left: list csistoragecapacities. Gone: list csidrivers.']);

  const loop = (objects) => anomaly({ detector: 'hot-loop', objects });
  expect(verdicts(loop(31), { anomalies: [loop(4)] })).toEqual([
    'persists: Half fixed. Left: 4 of 31 objects.',
  ]);
});

test('a loop that moves to another resource is another loop, and one that shrinks is the same', () => {
  const loop = (...resources) => anomaly({ detector: 'hot-loop', resources });
  expect(verdicts(loop('pods'), { anomalies: [loop('secrets')] }).join()).toMatch(/^new.*,fixed/);
  expect(verdicts(loop('pods', 'secrets'), { anomalies: [loop('secrets')] })).toEqual([
    'persists: Half fixed. Left: secrets. Gone: pods.',
  ]);
});

test('only what is new or persists fails a build', () => {
  const before = reportOf(anomaly({ kind: 'stays' }), anomaly({ kind: 'goes', severity: 'critical' }));
  const comparison = compareReports(before, reportOf(anomaly({ kind: 'stays' }), anomaly({ kind: 'comes' })));
  expect(comparison.anomalies.map(({ kind, verdict }) => [kind, verdict])).toEqual([
    ['comes', 'new'],
    ['stays', 'persists'],
    ['goes', 'fixed'],
  ]);
  expect(failingVerdicts(comparison, 'warning')).toHaveLength(2);
  expect(failingVerdicts(comparison, 'critical')).toEqual([]);
});

test('two single logs are one cluster whatever their names, and fleets are matched by name', () => {
  const faulty = { anomalies: [anomaly()] };
  const judge = (before, after) =>
    compareReports(report(before), report(after)).anomalies.map(
      ({ cluster, verdict }) => `${cluster} ${verdict}`,
    );
  expect(judge([member('monday', faulty)], [member('friday', faulty)])).toEqual(['friday persists']);
  expect(judge(members('c', 3, faulty), [member('c-0', faulty), member('c-1')])).toEqual([
    'c-0 persists',
    'c-2 inconclusive',
    'c-1 fixed',
  ]);
});
