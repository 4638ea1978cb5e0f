import {
  builtIn,
  cluster,
  controller,
  CREATED,
  jitter,
  kubelet,
  MINUTE,
  object,
  only,
  person,
  run,
  SECOND,
  times,
  warnings,
} from './traffic';

const web = object('deployments.apps', 'web');
const by = (name, extra = {}) => ({ ...controller(name), verb: 'update', ...web, ...extra });

function takeTurns(first, second, every, wait, during) {
  return cluster()
    .repeat({ every, during }, first)
    .repeat({ every, during, after: wait }, second)
    .advance(during);
}

test('names both sides, from the first write', () => {
  const driver = takeTurns(
    () => by('gitops'),
    () => by('tuner'),
    20 * SECOND,
    5 * SECOND,
    10 * MINUTE,
  );
  expect(only(driver)).toMatchObject({
    detector: 'write-fight',
    users: [controller('gitops').user, controller('tuner').user],
    requests: 60,
    periodSeconds: 20,
    firstSeen: '2026-01-01T00:00:00.000Z',
    evidence: { undoing: 'inferred' },
  });
});

test('a fight with minutes between rounds', () => {
  const driver = takeTurns(
    () => by('gitops', { verb: 'patch', digest: 2 }),
    () => by('tuner', { digest: 3 }),
    7 * MINUTE,
    2 * MINUTE,
    35 * MINUTE,
  );
  expect(only(driver)).toMatchObject({
    detector: 'write-fight',
    periodSeconds: 420,
    evidence: { undoing: 'proved' },
  });
});

test('an autoscaler fights through the scale subresource', () => {
  const scale = () => ({
    ...builtIn('horizontal-pod-autoscaler'),
    verb: 'update',
    ...object('deployments.apps/scale', 'web'),
  });
  expect(only(takeTurns(() => by('gitops'), scale, 3 * MINUTE, 10 * SECOND, 20 * MINUTE)).users).toHaveLength(
    2,
  );
});

test('pods of one account are named', () => {
  const driver = takeTurns(
    () => by('mesh', { pod: 'mesh-a' }),
    () => by('mesh', { pod: 'mesh-b' }),
    10 * SECOND,
    SECOND,
    6 * MINUTE,
  );
  expect(only(driver)).toMatchObject({ kind: 'replicas', evidence: { pods: ['mesh-a', 'mesh-b'] } });
});

test('two holders taking turns on a lease', () => {
  const renew = (pod) => () => by('leader', { pod, ...object('leases.coordination.k8s.io', 'lock') });
  expect(only(takeTurns(renew('a'), renew('b'), 30 * SECOND, 15 * SECOND, 10 * MINUTE)).detector).toBe(
    'write-fight',
  );
});

test("the built-in controllers' work is the fight's cost, and no warning of its own", () => {
  const follow = (name) => (round) => [
    by(name),
    { ...builtIn('deployment-controller'), verb: 'update', ...object('replicasets.apps', 'web-5d8c') },
    ...times(3, () => ({
      ...builtIn('deployment-controller'),
      verb: 'update',
      ...object('deployments.apps/status', 'web'),
    })),
    {
      ...builtIn('deployment-controller'),
      verb: 'update',
      code: 409,
      ...object('deployments.apps/status', 'web'),
    },
    name === 'tuner'
      ? { ...builtIn('replicaset-controller'), ...CREATED, ...object('pods') }
      : { ...builtIn('replicaset-controller'), verb: 'delete', ...object('pods', `web-5d8c-${round}`) },
    { ...kubelet(1), verb: 'patch', ...object('pods/status', `web-5d8c-${round}`) },
  ];
  const fight = only(takeTurns(follow('tuner'), follow('gitops'), 6 * SECOND, 3 * SECOND, 20 * MINUTE));
  expect(fight.evidence.sideEffects).toEqual({
    requestsPerDay: expect.closeTo(190_000, -5),
    users: ['system:node:*', builtIn('deployment-controller').user, builtIn('replicaset-controller').user],
  });
});

test("a fight over a StatefulSet explains its pod's recreation", () => {
  const set = object('statefulsets.apps', 'db');
  const pod = (verb) => ({
    ...builtIn('statefulset-controller'),
    verb,
    code: verb === 'create' ? 201 : 200,
    ...object('pods', 'db-2'),
  });
  const driver = takeTurns(
    () => [by('tuner', set), pod('create')],
    () => [by('gitops', set), pod('delete')],
    20 * SECOND,
    9 * SECOND,
    15 * MINUTE,
  );
  expect(only(driver).detector).toBe('write-fight');
});

test.each([
  [
    'status written after a spec change',
    (round) => by('gitops', { digest: round }),
    () => by('operator', object('deployments.apps/status', 'web')),
    30 * SECOND,
  ],
  [
    'two writers who each bring news, minutes apart',
    (round) => by('images', { digest: `a${round}` }),
    (round) => by('notes', { digest: `b${round}` }),
    5 * MINUTE,
  ],
  ['two people', () => by('', person), () => by('', { ...person, user: 'lee' }), 13 * MINUTE],
])('no fight for %s', (_, first, second, every) => {
  const detectors = warnings(takeTurns(first, second, every, 2 * SECOND, 40 * MINUTE)).map(
    ({ detector }) => detector,
  );
  expect(detectors).not.toContain('write-fight');
});

test('partners that answer each other with news, at no set pace, are not fighting', () => {
  const driver = cluster();
  for (let round = 0, at = 0; round < 40; at += (5 + jitter(++round) ** 2 * 90) * SECOND) {
    driver
      .send(by('agent', { digest: `need ${round}` }), at)
      .send(by('allocator', { digest: `got ${round}` }), at + SECOND);
  }
  expect(warnings(driver.advance(30 * MINUTE))).toEqual([]);
});

test('a writer that changes nothing is a loop, not a side', () => {
  const driver = takeTurns(
    (round) => by('idle', { version: round + 1 }),
    (round) => by('busy', { version: round + 1, digest: round }),
    MINUTE,
    30 * SECOND,
    20 * MINUTE,
  );
  expect(warnings(driver)).toMatchObject([{ detector: 'hot-loop', users: [controller('idle').user] }]);
});

test('a pod that takes over from another is not its rival', () => {
  expect(
    warnings(
      run(cluster(), 30 * SECOND, 30 * MINUTE, (round) =>
        by('operator', { pod: `pod-${Math.floor(round / 8)}` }),
      ),
    ),
  ).toEqual([]);
});
