import {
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
  Trait,
} from './traffic';

const pod = (namespace, extra = {}) => ({
  ...builtIn('replicaset-controller'),
  ...CREATED,
  ...object('pods', '', namespace),
  ...extra,
});
const withScc = (namespace) => pod(namespace, { traits: Trait.sccChosen });
const namespace = (verb, extra = {}) => ({
  ...controller('tenants'),
  verb,
  ...object('namespaces', 'team', 'team'),
  ...extra,
});
const patchTo = (level, extra = {}) =>
  namespace('patch', { enforceLabel: level, traits: Trait.patchesEnforceLabel, ...extra });

function after(...requests) {
  const driver = cluster();
  for (const request of requests) driver.send(request).advance(2 * MINUTE);
  return driver;
}

describe('security context constraints', () => {
  test.each([
    ['after', [withScc('shop'), pod('team')]],
    ['before', [pod('team'), withScc('shop')]],
  ])('a pod admitted without one, %s the first pod with one', (_, requests) => {
    expect(only(after(...requests))).toMatchObject({
      severity: 'warning',
      kind: 'scc-skipped',
      namespaces: ['team'],
    });
  });

  test('an openshift- namespace is not excused for its name, only by the setting', () => {
    const name = 'openshift-machine-config-operator';
    expect(only(after(withScc('shop'), pod(name))).namespaces).toEqual([name]);
    const excusing = cluster({ 'admission-bypass': { excusedNamespaces: [name] } });
    expect(excusing.send(withScc('shop')).send(pod(name)).advance(MINUTE).anomalies()).toEqual([]);
  });

  test('the label and the pods that it lets through are one anomaly', () => {
    expect(
      only(after(withScc('shop'), namespace('create', { runLevelLabel: '1' }), pod('team'))),
    ).toMatchObject({ kind: 'run-level', requests: 2 });
  });

  test.each([
    ['a cluster without SCC', [pod('team'), pod('shop')]],
    ['namespaces that skip it by design', [withScc('shop'), pod('kube-system'), pod('openshift-etcd')]],
    ['a Windows pod', [withScc('shop'), pod('team', { traits: Trait.windowsPod })]],
    ['a refused pod', [withScc('shop'), pod('team', { code: 403 })]],
    ['an empty label', [namespace('create', { runLevelLabel: '' })]],
    ['a dry run', [namespace('patch', { runLevelLabel: '1', traits: Trait.dryRun })]],
  ])('nothing for %s', (_, requests) => {
    expect(after(...requests).anomalies()).toEqual([]);
  });

  test('silence does not resolve a label', () => {
    expect(only(after(namespace('patch', { runLevelLabel: '0' })).advance(5 * HOUR)).state).toBe('open');
  });

  test.each([
    ['its removal', namespace('patch', { runLevelLabel: '' })],
    ["the namespace's deletion", namespace('delete')],
    ['a pod admitted under a constraint', withScc('team')],
  ])('%s resolves it, hours later', (_, request) => {
    const driver = after(namespace('patch', { runLevelLabel: '1' })).advance(3 * HOUR);
    expect(only(driver.send(request).advance(MINUTE)).state).toBe('resolved');
  });
});

describe('Pod Security', () => {
  const admitted = (level) => pod('team', { podSecurityLevel: level });

  test.each([
    ['a patch, with the earlier level unknown', [patchTo('privileged')]],
    [
      'an update, with the earlier level known',
      [
        namespace('create', { enforceLabel: 'restricted' }),
        namespace('update', { enforceLabel: 'privileged' }),
      ],
    ],
    ['pod admissions alone', [admitted('baseline'), namespace('patch'), admitted('privileged')]],
  ])('lowering is seen in %s', (_, requests) => {
    expect(only(after(...requests, admitted('privileged')))).toMatchObject({
      severity: 'warning',
      kind: 'pod-security-lowered',
      users: [controller('tenants').user],
    });
  });

  test.each([
    ['created', namespace('create', { enforceLabel: 'privileged' })],
    ['applied', namespace('patch', { enforceLabel: 'privileged', fieldManager: 'gitops' })],
    ['updated', namespace('update', { enforceLabel: 'privileged' })],
  ])('a namespace %s as privileged is listed', (_, request) => {
    expect(only(after(request)).severity).toBe('info');
  });

  test.each([
    ['the default level', [admitted('privileged'), admitted('privileged')]],
    ['a patch where it was privileged already', [admitted('privileged'), patchTo('privileged')]],
    [
      'a patch that changed nothing',
      [namespace('patch', { resultVersion: 7 }), patchTo('privileged', { resultVersion: 7 })],
    ],
    ['lowering to baseline', [admitted('restricted'), patchTo('baseline')]],
  ])('nothing for %s', (_, requests) => {
    expect(after(...requests).anomalies()).toEqual([]);
  });

  test('raising it again resolves the anomaly, and lowering it again reopens the same one', () => {
    const driver = after(patchTo('privileged'), admitted('baseline'));
    const resolved = only(driver);
    expect(resolved.state).toBe('resolved');
    expect(only(driver.send(patchTo('privileged')).advance(MINUTE))).toMatchObject({
      id: resolved.id,
      state: 'open',
      requests: 2,
    });
  });

  test('an exemption in use is listed', () => {
    expect(only(after(pod('team', { podSecurityExemption: 'namespace' })))).toMatchObject({
      severity: 'info',
      kind: 'pod-security-exemption',
    });
  });
});

describe('webhooks', () => {
  test('one that keeps failing open is one anomaly, whoever calls', () => {
    const driver = run(cluster(), 50 * SECOND, 15 * MINUTE, (round) =>
      pod(`team-${round % 4}`, { failedOpen: 'policy.example.com' }),
    );
    expect(only(driver)).toMatchObject({
      severity: 'warning',
      requests: 18,
      evidence: { webhook: 'policy.example.com' },
    });
  });

  const configuration = {
    ...controller('policy'),
    ...everywhere('validatingwebhookconfigurations.admissionregistration.k8s.io', 'policy'),
  };
  test.each([
    ['info', []],
    ['warning', [pod('team')]],
  ])('a configuration replaced once is %s, by what slipped through', (severity, meanwhile) => {
    const driver = cluster()
      .send({ ...configuration, verb: 'delete' })
      .send({ ...configuration, ...CREATED }, 20 * SECOND);
    for (const request of meanwhile) driver.send(request, 10 * SECOND);
    expect(only(driver.advance(MINUTE))).toMatchObject({ kind: 'webhook-removed', severity });
  });
});
