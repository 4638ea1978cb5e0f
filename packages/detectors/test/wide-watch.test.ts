import { cluster, controller, everywhere, MINUTE, object, only, person, run, times, Trait } from './traffic';

const LIFETIME = 7 * MINUTE;
const watch = (client, target, extra = {}) => ({
  ...client,
  verb: 'watch',
  duration: LIFETIME,
  ...target,
  ...extra,
});
const hold = (...watches) => run(cluster(), LIFETIME, 4 * LIFETIME, () => watches);
const agents = (count, target) =>
  times(count, (node) => watch({ ...controller('agent'), pod: `agent-${node}` }, target));

test.each(['events', 'events.events.k8s.io'])(
  'a watch on all %s names the agent, even in the control plane',
  (resource) => {
    const client = { user: 'system:kube-controller-manager', agent: 'cluster-policy-controller/v0.0.0' };
    expect(only(hold(watch(client, everywhere(resource))))).toMatchObject({
      detector: 'wide-watch',
      severity: 'warning',
      requests: 4,
      resources: [resource],
      summary: expect.stringContaining('cluster-policy-controller'),
    });
  },
);

test('it stays open between renewals, and resolves when they stop', () => {
  const driver = hold(watch(controller('exporter'), everywhere('events')));
  expect(only(driver.advance(10 * MINUTE)).state).toBe('open');
  expect(only(driver.advance(10 * MINUTE)).state).toBe('resolved');
});

test.each(['pods', 'secrets', 'configmaps'])('many pods watching all %s', (resource) => {
  expect(only(hold(...agents(8, everywhere(resource))))).toMatchObject({
    severity: 'warning',
    kind: 'many-pods',
    evidence: { callers: 8 },
  });
});

test('one client watching all secrets is listed', () => {
  expect(only(hold(...agents(2, everywhere('secrets')))).severity).toBe('info');
});

test.each([
  ['events in one namespace', [watch(controller('exporter'), object('events'))]],
  [
    'events of one type',
    [watch(controller('exporter'), everywhere('events'), { traits: Trait.fieldSelector })],
  ],
  [
    'a source that logs no query',
    [watch(controller('exporter'), everywhere('events'), { traits: Trait.queryUnknown })],
  ],
  ['three replicas watching pods', agents(3, everywhere('pods'))],
  [
    "the control plane's informers",
    [watch({ user: 'system:kube-controller-manager' }, everywhere('secrets'))],
  ],
])('nothing for %s', (_, watches) => {
  expect(hold(...watches).anomalies()).toEqual([]);
});

test('pods that follow one another are not many at once', () => {
  const driver = run(cluster(), 3 * MINUTE, 40 * MINUTE, (round) =>
    watch({ ...controller('operator'), pod: `operator-${round}` }, everywhere('pods'), {
      duration: 3 * MINUTE,
    }),
  );
  expect(driver.anomalies()).toEqual([]);
});

test("nothing for a person's one look at events", () => {
  expect(
    cluster()
      .send(watch(person, everywhere('events')))
      .advance(10 * MINUTE)
      .anomalies(),
  ).toEqual([]);
});
