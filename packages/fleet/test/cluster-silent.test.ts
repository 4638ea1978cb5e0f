import { anomaly, at, member, members, report } from './builders';

const DAY = 1440;
const silentIn = (fleet, settings?) =>
  report(fleet, settings)
    .anomalies.filter(({ detector }) => detector === 'cluster-silent')
    .map(({ cluster }) => cluster);

describe('live', () => {
  const others = members('live', 2, { heardAt: at(60) });
  const stopped = member('stopped', { lastSeen: at(30), heardAt: at(30), anomalies: [anomaly()] });

  test('a cluster that stops is named, and its anomalies stay open', () => {
    expect(report([stopped, ...others]).anomalies).toMatchObject([
      { detector: 'rbac-denial', state: 'open' },
      { detector: 'cluster-silent', cluster: 'stopped', severity: 'warning', firstSeen: at(30) },
    ]);
  });

  test('clusters that stop together are one incident', () => {
    const { incidents } = report([...members('dark', 30, { heardAt: at(30) }), ...others]);
    expect(incidents.map(({ clusters }) => clusters.length)).toEqual([30]);
  });

  test.each([
    ['is hours behind but still sending', { firstSeen: at(-400), lastSeen: at(-300), heardAt: at(59) }],
    ['pauses briefly', { lastSeen: at(50), heardAt: at(50) }],
  ])('not a cluster that %s', (_, fields) => expect(silentIn([member('a', fields), ...others])).toEqual([]));

  test('not when nothing is heard from any cluster', () => {
    expect(silentIn(members('c', 3, { heardAt: at(60) }), { now: at(600) })).toEqual([]);
  });

  test.each([
    ['by name', { clusters: { stopped: { retired: true } } }],
    ['by age', { forgetAfterDays: 0.02 }],
  ])('a cluster retired %s is forgotten with its anomalies', (_, fleet) => {
    const { clusters, anomalies } = report([stopped, ...others], { fleet });
    expect([clusters.length, anomalies]).toEqual([2, []]);
  });
});

describe('in files', () => {
  const log = (from, to) => ({ firstSeen: at(from), lastSeen: at(to) });

  test('a log that stops while the others go on is named', () => {
    expect(silentIn([member('a', log(0, 20)), ...members('b', 2)])).toEqual(['a']);
  });

  test.each([
    ['from different days', [log(-DAY, 60 - DAY), log(0, 60), log(0, 60), log(DAY, DAY + 60)]],
    ['collected one after another', [log(0, 60), log(20, 80), log(20, 80), log(20, 80)]],
    ['cut to different lengths', [log(0, 10), log(0, 30), log(0, 45), log(0, 60), log(0, 90)]],
    ['of which only one is longer', [log(0, 20), log(0, 60)]],
  ])('not logs %s', (_, logs) => expect(silentIn(members('c', logs.length, (i) => logs[i]))).toEqual([]));
});
