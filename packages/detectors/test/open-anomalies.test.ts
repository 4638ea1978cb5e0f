// An open anomaly is counted between the times at which its rule judges it.
import { TestDriver } from '@loopwatch/core/plugin-api';
import { builtInDetectors } from '../src';
import { hotLoop } from '../src/hot-loop';
import { afflicted, operator } from './field-faults';
import {
  cluster,
  controller,
  CREATED,
  HOUR,
  MINUTE,
  object,
  only,
  run,
  SECOND,
  times,
  warnings,
} from './traffic';
import { suffix } from './workloads';

const web = object('deployments.apps', 'web');
const noOp = { ...operator, verb: 'update', version: 7, ...web };

test.each(['stuck-deletion', 'eviction-loop', 'release-loop', 'futile-cycle', 'growth'])(
  'a %s has the counts that it would have if it were found in every minute',
  (detector) => {
    const figuresBy = (detectors) => {
      const driver = afflicted(new TestDriver(detectors), detector, 37 * MINUTE).advance(15 * MINUTE);
      const { id, state, requests, firstSeen, lastSeen, timeline } = only(driver);
      return { id, state, requests, firstSeen, lastSeen, timeline };
    };
    const alone = builtInDetectors.find(({ name }) => name === detector);
    expect(figuresBy(alone)).toEqual(figuresBy({ ...alone, isCounted: false }));
  },
);

test('a loop of six hours is judged ever more seldom, and counted exactly', () => {
  let findings = 0;
  const detect = (...all) => [...hotLoop.detect(...all)].filter(() => ++findings);
  const driver = run(new TestDriver({ ...hotLoop, detect }), 5 * SECOND, 6 * HOUR, () => noOp);
  expect(only(driver).requests).toBe(4320);
  expect(findings).toBeLessThan(20);
});

test('an old anomaly stays open when its client begins to back off', () => {
  const refused = () => ({ ...operator, verb: 'update', code: 422, ...web });
  const driver = run(cluster(), 30 * SECOND, 4 * HOUR, refused);
  for (const minutes of [1, 2, 4, 7, 14, 16, 16]) run(driver, minutes * MINUTE, minutes * MINUTE, refused);
  expect(only(driver)).toMatchObject({ state: 'open', episodes: [{ requests: 487 }] });
});

test('an old loop stays open across a pause in which its rule loses it', () => {
  const driver = run(cluster(), 20 * SECOND, 4 * HOUR + 2 * MINUTE, () => noOp).advance(5 * MINUTE);
  run(driver, 20 * SECOND, HOUR, () => noOp);
  expect(only(driver)).toMatchObject({ state: 'open', episodes: [{ requests: 906 }] });
});

test('writes that turn idle at the pace that they have kept for hours are found within half an hour', () => {
  const report = (round) => ({ ...noOp, subresource: 'status', version: round + 1, digest: round + 1 });
  const driver = run(cluster(), 30 * SECOND, 3 * HOUR + 2 * MINUTE, report);
  expect(warnings(driver)).toEqual([]);
  run(driver, 30 * SECOND, 35 * MINUTE, () => report(0));
  // The last minutes of a log are always judged, so these must not be among them.
  run(driver, 30 * SECOND, 5 * MINUTE, () => ({ ...operator, verb: 'get', ...web }));
  expect(warnings(driver)).toMatchObject([{ detector: 'hot-loop' }]);
});

test("the client's other writes are not counted with it", () => {
  const driver = run(cluster(), 30 * SECOND, 30 * MINUTE, (round) => [
    noOp,
    { ...noOp, name: `other${round}`, version: round },
  ]);
  expect(only(driver)).toMatchObject({ requests: 60, objects: 1 });
});

test('a fight ends when one side stops, although the other goes on writing', () => {
  const patch = (client) => () => ({ ...client, verb: 'patch', ...web });
  const driver = cluster().repeat(
    { every: 20 * SECOND, during: 11 * MINUTE, after: SECOND },
    patch(controller('rival')),
  );
  const [fight] = warnings(run(driver, 20 * SECOND, 26 * MINUTE, patch(operator)));
  expect(fight.state).toBe('resolved');
  expect(fight.lastSeen < '2026-01-01T00:13').toBe(true);
});

test('a slow loop is found among calls that have long kept their pace', () => {
  const busy = (round) => ({ ...noOp, name: 'busy', version: round + 1, digest: round });
  const driver = cluster().repeat(
    { every: 10 * MINUTE, during: 45 * MINUTE, after: 43 * MINUTE },
    () => noOp,
  );
  expect(warnings(run(driver, 15 * SECOND, 95 * MINUTE, busy))).toMatchObject([{ requests: 5 }]);
});

test('one round is one anomaly, and the anomaly that it took over leaves no trace', () => {
  const reissue = (round) => [
    { ...operator, verb: 'patch', ...object('secrets', 'tls') },
    { ...operator, ...CREATED, ...object('requests.example.com', `tls-${round}`) },
    { ...operator, ...CREATED, ...object('secrets', `key-${suffix(round)}`) },
    { ...operator, verb: 'delete', ...object('secrets', `key-${suffix(round)}`) },
  ];
  const first = only(run(cluster(), 4 * SECOND, 9 * MINUTE, reissue));
  expect(first.detector).toBe('hot-loop');
  expect(only(run(cluster(), 4 * SECOND, 30 * MINUTE, reissue))).toMatchObject({
    detector: 'churn',
    state: 'open',
    evidence: { alsoSeenAs: expect.arrayContaining(['hot-loop']), tookOver: [first.id] },
  });
});

test("a client's loops that keep different time are different anomalies", () => {
  const driver = afflicted(
    cluster().repeat({ every: 3 * MINUTE, during: 25 * MINUTE }, () => noOp),
    'stuck-deletion',
    25 * MINUTE,
  );
  expect(warnings(driver)).toHaveLength(2);
});

test('a row of normal.shapes excuses its calls from every rule', () => {
  const chaos = {
    name: 'chaos',
    reason: 'On purpose.',
    match: { user: operator.user, verb: 'create', resource: 'pods/eviction' },
  };
  const driver = afflicted(cluster().declareNormal({ shapes: [chaos] }), 'eviction-loop', 30 * MINUTE);
  expect(driver.anomalies()).toEqual([]);
});

test.each([10, 31, 33, 100])('the period of a loop is the same with %d writes in each round', (writes) => {
  const driver = run(cluster().advance(7 * SECOND), 3 * MINUTE, 20 * MINUTE, () => times(writes, () => noOp));
  expect(only(driver)).toMatchObject({ periodSeconds: 180, requests: 7 * writes });
});

test("a refusal in a loop's round is part of it on the same object, and a fault of its own on another", () => {
  const refusing = (name) =>
    warnings(
      run(cluster(), 5 * SECOND, 12 * MINUTE, () => [
        { ...operator, verb: 'update', code: 422, ...web, name },
        { ...operator, verb: 'delete', ...web },
      ]),
    );
  expect(refusing('web')).toMatchObject([{ summary: expect.stringContaining('its update fails with 422') }]);
  expect(refusing('other')).toHaveLength(2);
});
