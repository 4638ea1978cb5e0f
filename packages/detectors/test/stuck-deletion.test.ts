import { afflicted, namespaceController, operator, sweep } from './field-faults';
import {
  backOff,
  cluster,
  controller,
  CREATED,
  DENIED,
  HOUR,
  kubelet,
  MINUTE,
  object,
  only,
  person,
  run,
  SECOND,
  warnings,
} from './traffic';

const conditions = (namespace, finalizer) => ({
  ...namespaceController,
  verb: 'update',
  ...object('namespaces/status', namespace, namespace),
  details: { finalizers: [finalizer], remaining: ['buckets.example.com'] },
});

test('a namespace that never goes names the finalizer, and keeps it past the horizon', () => {
  const driver = cluster()
    .send({ ...person, verb: 'delete', ...object('namespaces', 'old', 'old') })
    .send(conditions('old', 'example.com/empty'), SECOND);
  expect(only(run(driver, 30 * SECOND, 2.5 * HOUR, () => sweep('old')))).toMatchObject({
    detector: 'stuck-deletion',
    culprit: { kind: 'finalizer', name: 'example.com/empty' },
    periodSeconds: 30,
    evidence: { remaining: ['buckets.example.com'] },
  });
});

test('without bodies it is the caller that is named, and where to look', () => {
  const anomaly = only(run(cluster(), 8 * SECOND, 7 * MINUTE, () => sweep('old')));
  expect(anomaly).toMatchObject({ kind: 'namespace', culprit: { name: namespaceController.user } });
  expect(anomaly.remedy).toContain('status.conditions');
});

test('namespaces that one finalizer holds are one anomaly', () => {
  const driver = cluster();
  const held = { a: 'example.com/empty', b: 'example.com/empty', c: 'example.org/drain' };
  for (const [namespace, finalizer] of Object.entries(held)) driver.send(conditions(namespace, finalizer));
  run(driver, 8 * SECOND, 7 * MINUTE, () => Object.keys(held).flatMap(sweep));
  expect(
    driver
      .anomalies()
      .map(({ objects }) => objects)
      .sort(),
  ).toEqual([1, 2]);
});

test('an object whose deletion is accepted again and again', () => {
  expect(only(afflicted(cluster(), 'stuck-deletion', 7 * MINUTE))).toMatchObject({
    kind: 'object',
    requests: 84,
  });
});

test('deletions that back off', () => {
  const driver = cluster();
  for (const after of backOff(20 * MINUTE))
    driver.send({ ...operator, verb: 'delete', ...object('jobs.batch', 'convert') }, after);
  expect(only(driver.advance(20 * MINUTE))).toMatchObject({ kind: 'object', state: 'open' });
});

test.each([
  ['kubernetes.io/pvc-protection', { kind: 'client', name: operator.user }],
  ['backup.example.com/snapshot', { kind: 'finalizer', name: 'backup.example.com/snapshot' }],
])('the culprit where %s holds an object', (finalizer, culprit) => {
  const deletion = { ...operator, verb: 'delete', ...object('persistentvolumeclaims', 'data') };
  const anomaly = only(
    run(cluster(), 5 * SECOND, 7 * MINUTE, () => ({ ...deletion, details: { finalizers: [finalizer] } })),
  );
  expect(anomaly.culprit).toEqual(culprit);
  expect(anomaly.cause.summary).toContain(finalizer);
});

test.each([
  ['a namespace that takes four minutes', 8 * SECOND, 4 * MINUTE, () => sweep('old')],
  [
    'a large namespace whose pods keep going',
    8 * SECOND,
    20 * MINUTE,
    (round) => [...sweep('old'), { ...kubelet(1), verb: 'delete', ...object('pods', `web-${round}`, 'old') }],
  ],
  [
    'a test namespace that is made and removed under one name',
    2 * MINUTE,
    16 * MINUTE,
    () => [
      { ...person, ...CREATED, ...object('namespaces', 'e2e', 'e2e') },
      ...sweep('e2e'),
      { ...namespaceController, verb: 'update', ...object('namespaces/finalize', 'e2e', 'e2e') },
    ],
  ],
  [
    'a janitor that empties a collection each minute',
    MINUTE,
    30 * MINUTE,
    () => ({ ...operator, verb: 'deletecollection', ...object('pods') }),
  ],
])('no warning for %s', (_, every, during, requests) => {
  expect(warnings(run(cluster(), every, during, requests).advance(10 * MINUTE))).toEqual([]);
});

describe('the controller that should remove the finalizer', () => {
  const buckets = controller('bucket-operator');
  const release = { ...buckets, verb: 'patch', ...object('buckets.example.com', 'photos', 'old') };
  const stuck = (driver) =>
    run(
      driver.send(release).advance(MINUTE).send(conditions('old', 'example.com/empty')),
      8 * SECOND,
      15 * MINUTE,
      () => sweep('old'),
    )
      .anomalies()
      .find(({ detector }) => detector === 'stuck-deletion');
  const meanwhile = (request) =>
    cluster().repeat({ every: 30 * SECOND, during: 15 * MINUTE, after: MINUTE }, () => request);

  test('is named when it is denied', () => {
    expect(stuck(meanwhile({ ...release, ...DENIED }))).toMatchObject({
      cause: {
        summary: expect.stringContaining(
          'operators/bucket-operator is denied permission to patch buckets.example.com',
        ),
      },
      remedy: expect.stringContaining('Allow operators/bucket-operator to patch'),
    });
  });

  test('is named when it has stopped', () => {
    expect(stuck(cluster())).toMatchObject({
      cause: { summary: expect.stringContaining('has made no request since 2026-01-01T00:00:00') },
      evidence: { blockedController: buckets.user },
    });
  });

  test('is not blamed while it runs', () => {
    const anomaly = stuck(meanwhile({ ...buckets, verb: 'get', ...object('configmaps', 'settings') }));
    expect(anomaly.evidence).not.toHaveProperty('blockedController');
  });
});

test('what once held a namespace is not blamed when one of that name is stuck again', () => {
  const driver = run(cluster().send(conditions('e2e', 'example.com/empty')), 20 * SECOND, 8 * MINUTE, () =>
    sweep('e2e'),
  );
  run(driver.advance(2.2 * HOUR), 20 * SECOND, 8 * MINUTE, () => sweep('e2e'));
  expect(warnings(driver).filter(({ state }) => state === 'open')).toMatchObject([
    { evidence: { finalizers: [] } },
  ]);
});
