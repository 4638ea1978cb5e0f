import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { debianProgram } from '../servers/debian.mjs';

const RULES = 'helm/loopwatch/files/rules.yaml';
const CASES = 'monitoring/rules.test.yaml';

test('promtool accepts the rules, and their cases pass', () => {
  execFileSync(debianProgram('promtool'), ['check', 'rules', '--lint-fatal', RULES]);
  const { status, stderr } = spawnSync(debianProgram('promtool'), ['test', 'rules', CASES], {
    encoding: 'utf8',
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});

test('every alert has a firing and a quiet case', () => {
  const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map((rule) => rule.alert);
  const cases = parse(readFileSync(CASES, 'utf8')).tests.flatMap((one) => one.alert_rule_test);
  const covered = (fires) =>
    cases.filter((one) => one.exp_alerts.length > 0 === fires).map((one) => one.alertname);
  expect(new Set(covered(true))).toEqual(new Set(alerts));
  expect(new Set(covered(false))).toEqual(new Set(alerts));
});
