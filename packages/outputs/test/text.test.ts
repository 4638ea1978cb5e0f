import { stripVTControlCharacters } from 'node:util';
import { compareReports } from '@loopwatch/fleet';
import { anomaly, MANIFEST, member, members, report, reportOf } from '../../fleet/test/builders';
import { renderComparison, renderText } from '../src/text';
import { hostileReport, UNPRINTABLE } from './hostile';

const widest = (text) => Math.max(...text.split('\n').map((line) => line.length));
const unwrapped = (text) => text.replace(/\s+/g, ' ');

test('one cluster: who, what, when, the proof, the cost and the fix', () => {
  const missingPermissions = [
    { verb: 'list', resource: 'csidrivers', namespace: '', stillDenied: true, requests: 80 },
  ];
  const evidence = {
    ...anomaly().evidence,
    missingPermissions,
    callers: 2,
    fromCache: false,
    requestsByCode: { 403: 80 },
  };
  expect(
    renderText(report([member('prod', { anomalies: [anomaly({ evidence })], blindSpots: ['watches'] })])),
  ).toMatchInlineSnapshot(`
   "1 anomaly in cluster prod (v1.31.2): 1 warning
   1,000 requests from 1,100 events, 2026-06-01 10:00:00 to 11:00:00 UTC

   WARNING rbac-denial  prod-0
     The autoscaler is denied list on csidrivers.
     Who    system:serviceaccount:kube-system:autoscaler
            running autoscaler/v1.0.0
     What   list csidrivers.storage.k8s.io
            80 requests, every 45 s
     When   2026-06-01 10:01:00 to 11:00:00 UTC, still open
     Rate   ▄█▄▄█ by minute, up to 2
     Proof  callers: 2; from cache: no
            missing permissions:
            - list csidrivers: still denied (80 requests)
            requests by code (403: 80)
            audit ids: 5d9c1d6e-0000-4000-8000-000000000001
     Cost   1,900 requests and 2.1 MB of audit log a day, 0.4% of the cluster's load
     Fix    Grant the permission.

   apiVersion: rbac.authorization.k8s.io/v1
   kind: ClusterRole
   metadata:
     name: autoscaler-missing
   rules:
     - apiGroups: [storage.k8s.io]
       resources: [csidrivers]
       verbs: [list]

   What this log cannot show
     - No watches, so it cannot see wide watches or watch storms.
   "
  `);
});

test('a fleet: incidents, with the split', () => {
  const fleet = [
    ...members('old', 12, { anomalies: [anomaly()] }),
    ...members('new', 28, { version: 'v1.31.9' }),
  ];
  const text = renderText(report(fleet));
  expect(text).toMatch(/^1 incident in 40 clusters: 1 warning\n/);
  expect(text).toContain('WARNING rbac-denial in 12 clusters');
  expect(text).toContain('Split  12 of 12 clusters on v1.31.2, 0 of 28 on v1.31.9');
});

test('a large fleet with many causes stays short, and says what it leaves out', () => {
  const text = renderText(
    report(members('c', 1000, (index) => ({ anomalies: [anomaly({ kind: `k${index % 200}` })] }))),
  );
  expect(text.split('\n').length).toBeLessThan(220);
  expect(text).toContain('and 177 more');
});

test('fits 100 columns, but wraps neither a manifest nor a command', () => {
  const command = '`kubectl auth can-i list csidrivers --as system:serviceaccount:a:b`';
  const manifest = `${MANIFEST} # ${'long '.repeat(30)}end`;
  const remedy = `${'Check this first. '.repeat(4)}Run ${command} now.\n\n${manifest}`;
  const text = renderText(
    reportOf(anomaly({ summary: 'word '.repeat(90), users: ['u'.repeat(300)], remedy })),
  );
  expect(text).toContain(`\n\n${manifest}\n`);
  expect(text).toContain(command);
  expect(widest(text.replace(manifest, ''))).toBeLessThanOrEqual(100);
});

test('info and muted findings are listed in brief', () => {
  const anomalies = [
    anomaly({ severity: 'info', detector: 'deprecated-api', summary: 'Old API.' }),
    anomaly(),
  ];
  const mutes = [{ detector: 'rbac-denial', reason: 'Ticket 12', until: '2027-01-01' }];
  const text = unwrapped(renderText(report([member('prod', { anomalies })], { mutes })));
  expect(text).toContain('2 anomalies in cluster prod (v1.31.2): 1 info, 1 muted');
  expect(text).toContain('For information - deprecated-api: Old API.');
  expect(text).toContain('Muted until 2027-01-01 00:00:00 UTC: Ticket 12');
  expect(text).not.toContain('apiVersion');
});

test('a quiet report ends with all that limits it', () => {
  const limited = member('edge', {
    blindSpots: ['reads'],
    approximations: ['late-events'],
    detectorErrors: [{ detector: 'my-plugin', message: 'x is undefined', count: 3 }],
  });
  const extras = {
    discards: { skipped: 1, rejected: { 'not-json': 2 } },
    notices: [{ kind: 'k', message: 'History was lost.' }],
  };
  const text = unwrapped(renderText(report([limited, member('prod')], extras)));
  expect(text).toMatch(
    /^No anomaly in 2 clusters .*History was lost\. - 2 records could not be read \(not-json: 2\).*Skipped 1 record.*edge: my-plugin: x is undefined.*edge: Some events came after.*cannot show - edge: No gets or lists, so it cannot see list storms/,
  );
});

test('colour changes nothing but the colour', () => {
  const coloured = renderText(reportOf(anomaly()), { color: true });
  expect(coloured).toContain('\u001b[33mWARNING');
  expect(stripVTControlCharacters(coloured)).toBe(renderText(reportOf(anomaly())));
});

test('a comparison gives the totals, and each verdict with its reason', () => {
  const before = reportOf(anomaly(), anomaly({ detector: 'hot-loop', summary: 'It loops.' }));
  const text = renderComparison(compareReports(before, reportOf(anomaly({ requests: 9 }))));
  expect(text).toMatch(/^0 new, 1 persists, 0 inconclusive, 1 fixed\n\nPERSISTS rbac-denial, warning\n/);
  expect(text).toContain('FIXED hot-loop, warning\n  It loops.\n  Why    Absent from 60 min of log');
});

test.each([
  ['a report', () => renderText(hostileReport(1))],
  ["a fleet's report", () => renderText(hostileReport(2))],
  ['a comparison', () => renderComparison(compareReports(hostileReport(3), hostileReport(2)))],
])('terminal escapes and line breaks stay text in %s', (_, render) => {
  expect(render()).toContain('\\x1b[31m');
  expect(render()).not.toMatch(UNPRINTABLE);
  expect(render()).not.toMatch(/^FORGED/m);
});
