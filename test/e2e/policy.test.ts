import { statSync } from 'node:fs';
import { scratchFolder } from './support/binary';
import { denial, event, healthy, hotLoop, lines } from './support/events';

const { save, loopwatch } = scratchFolder();
const policy = (name, rules) =>
  save(name, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
const withBodies = (body, fields) =>
  event({ level: 'RequestResponse', requestObject: body, responseObject: body, ...fields });
const detectors = (anomalies) => anomalies.map(({ detector }) => detector);

const bulky = Array.from({ length: 50 }, (_, second) =>
  withBodies(
    { data: { text: 'x'.repeat(2000) } },
    { second, verb: 'create', user: 'alice', name: `new-${second}` },
  ),
);
/** Only the body shows this label. */
const runLevel = withBodies(
  { metadata: { name: 'shop', labels: { 'openshift.io/run-level': '1' } } },
  { verb: 'create', user: 'alice', resource: 'namespaces', name: 'shop', code: 201 },
);
const log = save('audit.log', lines(healthy(), hotLoop(), denial(), bulky, [runLevel]));
const current = policy('current.yaml', [
  { level: 'None', users: ['nobody'] },
  { level: 'RequestResponse', verbs: ['create'] },
  { level: 'Metadata' },
]);
const replay = (file, ...flags) => loopwatch(['policy', file, log, '-o', 'json', ...flags]).json();

test('the policy that wrote a log leaves it as it is, and says which rule logs what', () => {
  const { size } = statSync(log);
  expect(replay(current)).toMatchObject({
    bytesBefore: size,
    bytesAfter: size,
    lost: [],
    rules: [{ events: 0 }, { events: 51 }, { events: 121 }],
  });
});

test.each([
  [[{ level: 'None', verbs: ['list'] }, { level: 'RequestResponse' }], ['rbac-denial']],
  [[{ level: 'Metadata' }], ['admission-bypass']],
  [[{ level: 'None' }], ['admission-bypass', 'hot-loop', 'rbac-denial']],
])('%j loses %j', (rules, lost) => {
  const effect = replay(policy('other.yaml', rules));
  expect(detectors(effect.lost).sort()).toEqual(lost);
  expect(effect.bytesAfter).toBeLessThan(effect.bytesBefore);
});

test('a policy that asks for more than the log has is said to be larger than it seems', () => {
  const { stdout } = loopwatch(['policy', policy('all.yaml', [{ level: 'RequestResponse' }]), log]);
  expect(stdout).toContain('For 121 events the policy asks for more detail');
});

test('--suggest writes a policy that drops the bodies that nothing needs', () => {
  const { stdout, stderr } = loopwatch(['policy', current, log, '--suggest']);
  expect(stderr).toContain('3 of 3 anomalies would be kept');
  const effect = replay(save('cheaper.yaml', stdout));
  expect(effect).toMatchObject({ lost: [], eventsAfter: effect.eventsBefore });
  expect(effect.bytesAfter).toBeLessThan(effect.bytesBefore / 2);
});

test('--suggest gives back the bodies that an anomaly needs', () => {
  save(
    'needs-bodies.cjs',
    `
    const { defineDetector, Trait, z } = require(${JSON.stringify(require.resolve('../../dist/index.js'))});
    module.exports = defineDetector({
      name: 'needs-bodies',
      options: z.strictObject({}),
      *detect({ changed }) {
        const series = changed.flatMap((one) => one.series).filter(({ key }) => key.traits & Trait.body && key.resource === 'configmaps');
        if (series.length > 0) yield { key: '', series, since: series[0].lastSeen, summary: 'Found.', remedy: 'None.' };
      },
    });`,
  );
  const suggestion = replay(
    current,
    '--suggest',
    '--config',
    save('plugin.yaml', 'plugins: [./needs-bodies.cjs]'),
  );
  expect(suggestion).toMatchObject({ kept: 4, lost: [] });
  expect(
    suggestion.policy.rules.find(({ level }) => level === 'RequestResponse').resources[0].resources,
  ).toContain('configmaps');
});

test('a misspelt field is refused with its line, since the server would ignore it', () => {
  save(
    'typo.yaml',
    '\uFEFFapiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules:\r\n  - level: None\r\n    user: [bob]\r\n',
  );
  expect(loopwatch(['policy', 'typo.yaml', log])).toMatchObject({
    status: 2,
    stderr: 'loopwatch: typo.yaml:5: rules[0].user: unknown key\n',
  });
});

test('what an API server would not load is refused, each with its place', () => {
  const file = policy('refused.yaml', [
    {
      level: 'None',
      resources: [{ group: 'apps/v1' }, { group: 'Apps' }, { group: '' }, { group: 'k8s.io' }],
    },
    { level: 'None', nonResourceURLs: ['healthz', '/apis/*/v1', '/apis**', '*', '/', '/apis/*'] },
  ]);
  const { status, stderr } = loopwatch(['policy', file, log]);
  expect([status, stderr.match(/(resources|URLs)\[\d\]/g)]).toEqual([
    2,
    ['resources[0]', 'resources[1]', 'URLs[0]', 'URLs[1]', 'URLs[2]'],
  ]);
});

test('an old version is replayed with a warning, and the suggestion is one that a server loads', () => {
  const rules = [{ level: 'Metadata', resources: [{ group: '*' }] }];
  const file = save(
    'old.yaml',
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1beta1', kind: 'Policy', rules }),
  );
  const { stdout, stderr } = loopwatch(['policy', file, log, '--suggest']);
  expect(stdout).toContain('apiVersion: audit.k8s.io/v1\n');
  expect(stderr).toMatch(/does not load audit.k8s.io\/v1beta1[^]*before 1.36/);
});
