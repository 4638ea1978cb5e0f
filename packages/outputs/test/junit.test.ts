import { failingAnomalies } from '@loopwatch/fleet';
import { anomaly, member, report } from '../../fleet/test/builders';
import { renderJunit } from '../src/junit';
import { hostileReport, UNPRINTABLE } from './hostile';

const render = (found) => renderJunit(found, failingAnomalies(found, 'warning'));

test('what fails the build is a failure with its fix, and the rest is skipped', () => {
  const anomalies = [anomaly(), anomaly({ detector: 'deprecated-api', severity: 'info' })];
  const xml = render(report([member('a', { anomalies }), member('b')]));
  expect(xml).toContain('<testsuite name="a" tests="3" failures="1" errors="0" skipped="1">');
  expect(xml).toContain('<testsuite name="b" tests="1" failures="0" errors="0" skipped="0">');
  expect(xml).toMatch(/<failure message="The autoscaler is denied[^]*kind: ClusterRole[^]*<\/failure>/);
});

test("a test's name does not change with the counts", () => {
  const names = (requests) =>
    render(report([member('a', { anomalies: [anomaly({ requests })] })])).match(/<testcase .*/g);
  expect(names(5)).toEqual(names(500));
});

test('text from a client cannot end a CDATA section, however often it tries', () => {
  const xml = render(hostileReport());
  expect(xml.replace(/<!\[CDATA\[[^]*?\]\]>/g, '')).not.toMatch(/<img|<\/script/);
  expect(xml).not.toMatch(UNPRINTABLE);
});
