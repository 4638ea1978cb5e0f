import { minuteOf } from '../src';
import { at, background, deleting, event, scan, stream } from './engine';

const YEAR = 365 * 24 * 60;

test('a minute seals two minutes behind the clock', () => {
  expect(stream([background(0, 10)]).sealedMinute).toBe(minuteOf(at(6)));
});

test.each([[5], [YEAR]])('one request dated %d minutes ahead moves nothing', (ahead) => {
  const stray = event(10 + ahead);
  const engine = stream([background(0, 10), [{ ...stray, stage: 'received' }, stray], background(10, 12)]);
  expect(engine.sealedMinute).toBe(minuteOf(at(8)));
  expect(engine.report({ tail: true }).cluster).toMatchObject({ requests: 37, approximate: false });
});

test("a request dated next year resolves nothing, and is not the cluster's last sign of life", () => {
  const { cluster, anomalies } = scan([...background(0, 10), ...deleting(0, 10), event(YEAR)]);
  expect(anomalies).toMatchObject([{ state: 'open' }]);
  expect(cluster.lastSeen).toBe('2026-01-01T00:09:40.000Z');
});

test('a stray is counted once and stops waiting after a horizon', () => {
  const engine = stream([background(0, 10), [event(YEAR)], background(10, 140), background(140, 150)]);
  expect(engine.pendingMinutes).toHaveLength(3);
  expect(engine.report({ tail: true }).cluster.requests).toBe(451);
});

test('the clock follows a log that resumes after days', () => {
  expect(stream([background(0, 10), background(5000, 5010)]).sealedMinute).toBe(minuteOf(at(5006)));
});
