import {
  apiServer,
  backOff,
  builtIn,
  cluster,
  controller,
  CREATED,
  everywhere,
  HOUR,
  MINUTE,
  object,
  only,
  run,
  SECOND,
  times,
} from './traffic';

const failing = (verb, code, target, extra = {}) => ({
  ...controller('operator'),
  verb,
  code,
  ...target,
  ...extra,
});
const settings = object('configmaps', 'settings');

test.each([
  ['create', 409, {}, 'already exists'],
  ['update', 409, {}, 'stale'],
  ['patch', 422, {}, 'invalid'],
  ['get', 404, {}, 'does not exist'],
  ['delete', 404, {}, 'already gone'],
  ['update', 500, {}, 'cannot serve'],
  ['update', 500, { refusal: 'webhook-failed' }, 'cannot be reached'],
  ['create', 403, { refusal: 'pod-security' }, 'Pod Security'],
  ['get', 401, { user: '', pod: '', address: '10.0.0.7' }, 'credentials'],
])('%s failing with %d %j is explained', (verb, code, extra, meaning) => {
  const driver = run(cluster(), 20 * SECOND, 10 * MINUTE, () => failing(verb, code, settings, extra));
  expect(only(driver)).toMatchObject({
    detector: 'error-loop',
    severity: 'warning',
    requests: 30,
    periodSeconds: 20,
    summary: expect.stringContaining(meaning),
  });
});

test('exponential back-off stays open, and resolves only after several of its longest gaps', () => {
  const driver = cluster();
  for (const after of backOff(HOUR))
    driver.send(
      failing('create', 403, object('pods'), { ...builtIn('replicaset-controller'), refusal: 'quota' }),
      after,
    );
  const { state, firstSeen, openedAt } = only(driver.advance(90 * MINUTE));
  expect({ state, openedAt }).toEqual({ state: 'open', openedAt: firstSeen });
  expect(only(driver.advance(30 * MINUTE)).state).toBe('resolved');
});

test.each([
  [422, 55 * MINUTE],
  [409, 90 * MINUTE],
])('a %d that is already in the slowest back-off is found', (code, during) => {
  expect(only(run(cluster(), 1000 * SECOND, during, () => failing('update', code, settings))).state).toBe(
    'open',
  );
});

test('invalid objects under ever-new names', () => {
  expect(
    only(
      run(cluster(), 30 * SECOND, 10 * MINUTE, (round) =>
        failing('create', 422, object('jobs.batch', `run-${round}`)),
      ),
    ).objects,
  ).toBe(20);
});

test('one stuck ReplicaSet is found beside others that succeed now and then', () => {
  const create = { ...builtIn('replicaset-controller'), ...CREATED, ...object('pods') };
  const driver = run(cluster(), 10 * SECOND, 15 * MINUTE, (round) =>
    round % 10 ? { ...create, code: 403, refusal: 'pod-security' } : create,
  );
  expect(only(driver).detector).toBe('error-loop');
});

test('a dead webhook that fails every client is one anomaly', () => {
  const driver = run(cluster(), 30 * SECOND, 10 * MINUTE, () =>
    times(6, (index) =>
      failing('update', 500, object('deployments.apps', 'web', `team-${index}`), {
        ...controller(`operator-${index}`),
        refusal: 'webhook-failed',
      }),
    ),
  );
  expect(only(driver).users).toHaveLength(6);
});

test("the API server's lookups for a dead pod's token are evidence, not a second anomaly", () => {
  const driver = run(cluster(), 13 * SECOND, 10 * MINUTE, () => [
    failing('get', 404, object('pods', 'exporter-x7k2'), apiServer()),
    failing('list', 401, object('services'), { user: '', pod: '' }),
  ]);
  expect(only(driver).evidence.tokensBoundToDeleted).toEqual(['pods apps/exporter-x7k2']);
});

test('a leader whose token is refused is critical', () => {
  const driver = run(cluster(), 2 * SECOND, 7 * MINUTE, () =>
    failing('get', 401, object('leases.coordination.k8s.io', 'lock'), { user: '' }),
  );
  expect(only(driver).severity).toBe('critical');
});

test('a client that lists, fails and is throttled in one loop is one anomaly', () => {
  const driver = run(cluster(), 2 * SECOND, 15 * MINUTE, (round) => [
    failing('list', round % 3 ? 200 : 429, object('services')),
    failing('create', 422, object('services', 'edge')),
  ]);
  expect(only(driver)).toMatchObject({
    detector: 'error-loop',
    evidence: { alsoSeenAs: ['list-storm', 'throttled'] },
  });
});

test.each([
  ['a failure that ends within minutes', 2 * SECOND, 4 * MINUTE, () => failing('update', 500, settings)],
  [
    'conflicts with a success among them',
    20 * SECOND,
    HOUR,
    (round) => failing('update', round % 4 ? 409 : 200, object('widgets.example.com/status', 'one')),
  ],
  [
    'an occasional server error',
    5 * SECOND,
    HOUR,
    (round) => failing('get', round % 20 ? 200 : 500, object('pods', `pod-${round}`)),
  ],
  [
    'asking whether an API is installed',
    10 * SECOND,
    HOUR,
    () => failing('get', 404, { name: '/apis/route.openshift.io/v1' }),
  ],
  ['a failing readiness probe', SECOND, 10 * MINUTE, () => failing('get', 500, { name: '/readyz' })],
  [
    'an optional object looked up a few times an hour',
    15 * MINUTE,
    HOUR,
    () => failing('get', 404, everywhere('proxies.config.openshift.io', 'cluster')),
  ],
])('nothing for %s', (_, every, during, requests) => {
  const anomalies = run(cluster(), every, during, requests)
    .advance(5 * MINUTE)
    .anomalies();
  expect(anomalies.filter(({ detector }) => detector === 'error-loop')).toEqual([]);
});
