import { cluster, controller, MINUTE, object, only, run, SECOND } from './traffic';

const watch = (duration) => ({ ...controller('reloader'), verb: 'watch', duration, ...object('secrets') });

test.each([[SECOND], [20 * SECOND]])('a watch that ends after %d ms each time', (lifetime) => {
  expect(only(run(cluster(), lifetime, 10 * MINUTE, () => watch(lifetime)))).toMatchObject({
    detector: 'watch-storm',
    requests: (10 * MINUTE) / lifetime,
    evidence: { lifetimeSeconds: lifetime / SECOND },
  });
});

test('the list before each watch is part of the same anomaly', () => {
  const driver = run(cluster(), 2 * SECOND, 10 * MINUTE, () => [
    { ...watch(5), verb: 'list' },
    watch(SECOND),
  ]);
  expect(only(driver)).toMatchObject({ detector: 'watch-storm', evidence: { alsoSeenAs: ['list-storm'] } });
});

test.each([
  ['a one-minute timeout', MINUTE, 30 * MINUTE, MINUTE],
  ['reconnecting for two minutes', SECOND, 2 * MINUTE, SECOND],
  ['many long watches', 10 * SECOND, 30 * MINUTE, 6 * MINUTE],
])('nothing for %s', (_, every, during, lifetime) => {
  expect(
    run(cluster(), every, during, () => watch(lifetime))
      .advance(5 * MINUTE)
      .anomalies(),
  ).toEqual([]);
});
