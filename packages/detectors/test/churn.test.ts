import {
  builtIn,
  cluster,
  controller,
  CREATED,
  MINUTE,
  object,
  only,
  person,
  run,
  SECOND,
  Trait,
} from './traffic';

const operator = controller('operator');
const policy = object('networkpolicies.networking.k8s.io', 'deny');
const cycle =
  (creator, deleter, target, creation = CREATED) =>
  () => [
    { ...creator, ...creation, ...target },
    { ...deleter, verb: 'delete', ...target },
  ];

test.each([[5 * SECOND], [90 * SECOND], [5 * MINUTE]])('one name recreated every %d ms', (every) => {
  const anomaly = only(run(cluster(), every, 30 * MINUTE, cycle(operator, operator, policy)));
  expect(anomaly).toMatchObject({
    detector: 'churn',
    verbs: ['create', 'delete'],
    periodSeconds: every / SECOND,
    requests: (2 * 30 * MINUTE) / every,
  });
});

test('an apply that creates and a controller that prunes are both named', () => {
  const anomaly = only(
    run(
      cluster(),
      30 * SECOND,
      10 * MINUTE,
      cycle(operator, controller('pruner'), policy, { verb: 'patch', code: 201 }),
    ),
  );
  expect(anomaly.users).toEqual([operator.user, controller('pruner').user]);
});

test('the owner that the garbage collector keeps missing is evidence, not a second anomaly', () => {
  const collector = builtIn('generic-garbage-collector');
  const driver = run(cluster(), 11 * SECOND, 10 * MINUTE, () => [
    ...cycle(operator, collector, policy)(),
    { ...collector, verb: 'get', code: 404, ...object('configmaps', 'owner') },
  ]);
  expect(only(driver)).toMatchObject({
    users: [operator.user],
    evidence: { missingOwners: ['configmaps apps/owner'] },
  });
});

test('whoever deletes is blamed when a built-in controller only puts the object back', () => {
  const anomaly = only(
    run(
      cluster(),
      30 * SECOND,
      10 * MINUTE,
      cycle(builtIn('statefulset-controller'), operator, object('pods', 'db-0')),
    ),
  );
  expect(anomaly.users).toEqual([operator.user]);
});

test("what Kubernetes recreates for a churning object is that object's cost", () => {
  const endpoints = builtIn('endpoint-controller');
  const driver = run(cluster(), 10 * SECOND, 15 * MINUTE, () => [
    ...cycle(operator, operator, object('services', 'edge'))(),
    ...cycle(endpoints, endpoints, object('endpoints', 'edge'))(),
  ]);
  expect(only(driver)).toMatchObject({
    resources: ['services'],
    evidence: { sideEffects: { users: [endpoints.user] } },
  });
});

test.each([
  ['generated names', () => object('configmaps')],
  ['names of its own', (round) => object('configmaps', `snapshot-${round}`)],
])('creation that runs away under %s', (_, target) => {
  const driver = run(cluster(), 10 * SECOND, 20 * MINUTE, (round) => ({
    ...operator,
    ...CREATED,
    ...target(round),
  }));
  expect(only(driver)).toMatchObject({
    detector: 'churn',
    kind: 'runaway',
    objects: 120,
    firstSeen: '2026-01-01T00:00:00.000Z',
  });
});

test.each([
  ['a name recreated four times', MINUTE, 4 * MINUTE, cycle(operator, operator, policy)],
  ["a release's hook Job", 6 * MINUTE, 45 * MINUTE, cycle(person, person, object('jobs.batch', 'migrate'))],
  [
    'dry runs',
    10 * SECOND,
    20 * MINUTE,
    cycle(operator, operator, policy, { ...CREATED, traits: Trait.dryRun }),
  ],
  [
    'an installation of 600 objects',
    500,
    5 * MINUTE,
    (round) => ({ ...operator, ...CREATED, ...object('configmaps', `part-${round}`) }),
  ],
  [
    'events',
    SECOND,
    30 * MINUTE,
    (round) => ({ ...operator, ...CREATED, ...object('events', `web.${round}`) }),
  ],
  [
    'token requests',
    5 * SECOND,
    30 * MINUTE,
    () => ({ ...operator, ...CREATED, ...object('serviceaccounts/token', 'default') }),
  ],
])('nothing for %s', (_, every, during, requests) => {
  expect(
    run(cluster(), every, during, requests)
      .advance(15 * MINUTE)
      .anomalies(),
  ).toEqual([]);
});
