import { parseAllDocuments } from 'yaml';
import {
  backOff,
  builtIn,
  cluster,
  controller,
  CREATED,
  DENIED,
  everywhere,
  HOUR,
  kubelet,
  MINUTE,
  object,
  only,
  person,
  run,
  SECOND,
  times,
  Trait,
} from './traffic';

const scaler = controller('scaler', 'scaling');
const denied = (verb, target, extra = {}) => ({ ...scaler, verb, ...DENIED, ...target, ...extra });
const keepDenying = (...requests) => run(cluster(), 40 * SECOND, 10 * MINUTE, () => requests);
const manifests = ({ remedy }) =>
  parseAllDocuments(remedy.slice(remedy.indexOf('\n\napiVersion:')), { version: '1.1' }).map((document) =>
    document.toJS(),
  );

test('a half fix keeps one anomaly open, and drafts only what is left', () => {
  const drivers = everywhere('csidrivers.storage.k8s.io');
  const capacities = everywhere('csistoragecapacities.storage.k8s.io');
  const informer = { traits: Trait.denied | Trait.cached };
  const driver = keepDenying(denied('list', drivers, informer), denied('list', capacities, informer));
  run(driver.send({ ...scaler, verb: 'list', ...drivers }), 40 * SECOND, 2 * MINUTE, () =>
    denied('list', capacities, informer),
  );

  const anomaly = only(driver);
  expect(anomaly.evidence.missingPermissions).toMatchObject([
    { verb: 'list', resource: 'csistoragecapacities.storage.k8s.io', stillDenied: true, requests: 18 },
    { verb: 'list', resource: 'csidrivers.storage.k8s.io', stillDenied: false, requests: 15 },
  ]);
  expect(manifests(anomaly)).toMatchObject([
    {
      kind: 'ClusterRole',
      rules: [
        { apiGroups: ['storage.k8s.io'], resources: ['csistoragecapacities'], verbs: ['list', 'watch'] },
      ],
    },
    {
      kind: 'ClusterRoleBinding',
      subjects: [{ kind: 'ServiceAccount', namespace: 'scaling', name: 'scaler' }],
    },
  ]);
});

test('it resolves as soon as the call succeeds', () => {
  const driver = keepDenying(denied('create', object('configmaps')));
  driver.send({ ...scaler, ...CREATED, ...object('configmaps', 'state') }).advance(MINUTE);
  expect(only(driver)).toMatchObject({
    state: 'resolved',
    evidence: { missingPermissions: [{ stillDenied: false }] },
  });
});

test('a stray denial after the fix does not reopen it', () => {
  const driver = keepDenying(denied('list', object('pods')));
  driver.send({ ...scaler, verb: 'list', ...object('pods') }).advance(30 * MINUTE);
  expect(only(driver.send(denied('get', object('secrets', 'one'))).advance(MINUTE)).state).toBe('resolved');
});

test('a subresource in one namespace gets a Role for that name', () => {
  const [role, binding] = manifests(
    only(keepDenying(denied('get', object('services/proxy', 'https:metrics:')))),
  );
  expect(role).toMatchObject({ kind: 'Role', metadata: { namespace: 'apps' } });
  expect(role.rules).toEqual([
    { apiGroups: [''], resources: ['services/proxy'], resourceNames: ['https:metrics:'], verbs: ['get'] },
  ]);
  expect(binding.roleRef).toMatchObject({ kind: 'Role', name: role.metadata.name });
});

test('a path gets a non-resource rule, and an impersonated user gets the binding', () => {
  const [role, binding] = manifests(
    only(keepDenying(denied('get', { name: '/metrics' }, { impersonated: 'reader' }))),
  );
  expect(role.rules).toEqual([{ nonResourceURLs: ['/metrics'], verbs: ['get'] }]);
  expect(binding.subjects).toMatchObject([{ kind: 'User', name: 'reader' }]);
});

test.each(['no', '1e3', 'a: b\n  verbs: ["*"]', '\u001b[2J', "'; rm -rf #"])(
  'the name %j stays one string in the YAML',
  (name) => {
    const anomaly = only(keepDenying(denied('get', object('configmaps', name))));
    expect(manifests(anomaly)[0].rules).toEqual([
      { apiGroups: [''], resources: ['configmaps'], resourceNames: [name], verbs: ['get'] },
    ]);
    expect(anomaly.remedy).not.toContain('\u001b');
  },
);

test.each([
  ['an anonymous user', denied('list', object('pods'), { user: 'system:anonymous' })],
  ['a kubelet', denied('get', object('secrets', 'other'), kubelet(1))],
  ['a wildcard', denied('list', everywhere('*'))],
])('no grant is drafted for %s', (_, request) => {
  expect(only(keepDenying(request)).remedy).not.toContain('apiVersion');
});

test.each([
  ['list', object('secrets')],
  ['create', object('pods/exec', 'web')],
  ['impersonate', everywhere('users', 'admin')],
  ['bind', everywhere('clusterroles.rbac.authorization.k8s.io', 'admin')],
  ['escalate', everywhere('clusterroles.rbac.authorization.k8s.io', 'admin')],
])('a grant of %s %j is flagged', (verb, target) => {
  expect(only(keepDenying(denied(verb, target)))).toMatchObject({
    remedy: expect.stringContaining('raise'),
    evidence: { raisesPrivilege: [expect.any(String)] },
  });
});

test("it stays open through client-go's slowest back-off", () => {
  const driver = cluster();
  for (const after of backOff(4 * HOUR)) driver.send(denied('update', object('pods', 'web')), after);
  const { state, firstSeen, openedAt, requests } = only(driver.advance(4 * HOUR));
  expect({ state, openedAt, requests }).toEqual({
    state: 'open',
    openedAt: firstSeen,
    requests: backOff(4 * HOUR).length,
  });
});

test('it is found when the log starts in the slowest back-off', () => {
  expect(only(run(cluster(), 1000 * SECOND, HOUR, () => denied('get', object('pods', 'web')))).state).toBe(
    'open',
  );
});

test('a refused leader election gets all that an election needs', () => {
  const anomaly = only(keepDenying(denied('get', object('leases.coordination.k8s.io', 'lock'))));
  expect(anomaly).toMatchObject({
    severity: 'critical',
    summary: expect.stringContaining('leader election'),
  });
  expect(manifests(anomaly)[0].rules).toMatchObject([
    { resourceNames: ['lock'], verbs: ['get', 'update'] },
    { verbs: ['create'] },
  ]);
});

test('a refused control-plane client is critical', () => {
  expect(only(keepDenying(denied('list', everywhere('nodes'), builtIn('node-controller')))).severity).toBe(
    'critical',
  );
});

test.each([
  ["a person's occasional 403", 4 * MINUTE, () => denied('list', object('secrets'), person)],
  [
    "kubectl's namespace lookups",
    MINUTE,
    () => denied('get', object('namespaces', 'apps'), { agent: 'kubectl/v1.34.1' }),
  ],
  [
    'a denial that a success ends each time',
    MINUTE,
    () => [denied('list', object('pods')), { ...scaler, verb: 'list', ...object('pods') }],
  ],
])('nothing for %s', (_, every, requests) => {
  expect(run(cluster(), every, 45 * MINUTE, requests).anomalies()).toEqual([]);
});

test('a 403 that the authorizer allowed is not a denial', () => {
  expect(only(keepDenying(denied('create', object('pods'), { traits: 0, refusal: 'quota' }))).detector).toBe(
    'error-loop',
  );
});

describe("a permission other than the call's own", () => {
  const lacking = (verb, target, refusal, missing?) =>
    denied(verb, target, { traits: 0, refusal, details: missing ? { missing } : {} });
  const permission = (verb, resource, more = {}) => ({
    verb,
    group: '',
    resource,
    namespace: 'apps',
    names: [],
    ...more,
  });
  const rulesOf = (driver) => manifests(only(driver))[0].rules;

  test('is what the draft grants, and a success resolves it', () => {
    const target = object('configmaps', 'state');
    const driver = keepDenying(
      lacking('patch', target, 'missing-permission', [permission('create', 'configmaps')]),
    );
    expect(rulesOf(driver)).toEqual([{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }]);
    expect(only(driver.send({ ...scaler, verb: 'patch', ...target }).advance(MINUTE)).state).toBe('resolved');
  });

  test('is one impersonation for every call that needs it, and only an impersonated call ends it', () => {
    const missing = [permission('impersonate', 'serviceaccounts', { names: ['tenant'] })];
    const calls = [object('pods', 'a'), object('services', 'b')];
    const driver = keepDenying(
      ...calls.map((target) => lacking('get', target, 'missing-permission', missing)),
    );
    const allowed = { ...scaler, verb: 'get', ...calls[0] };
    expect(only(driver.send(allowed).advance(MINUTE))).toMatchObject({
      state: 'open',
      evidence: { missingPermissions: [{ verb: 'impersonate', name: 'tenant' }] },
    });
    expect(only(driver.send({ ...allowed, impersonated: 'tenant' }).advance(MINUTE)).state).toBe('resolved');
  });

  test.each([
    ['no body was logged', undefined],
    ['its kind has an odd plural', [permission('update', 'redises/finalizers', { group: 'example.com' })]],
  ])("is the finalizers of the client's own resource where %s", (_, missing) => {
    const driver = cluster().send({
      ...scaler,
      verb: 'update',
      ...object('redis.example.com/status', 'main'),
    });
    run(driver, 40 * SECOND, 10 * MINUTE, () =>
      lacking('create', object('services'), 'owner-reference', missing),
    );
    expect(rulesOf(driver)).toEqual([
      { apiGroups: ['example.com'], resources: ['redis/finalizers'], verbs: ['update'] },
    ]);
  });

  test('is told in words where nothing shows the owner', () => {
    const { remedy } = only(keepDenying(lacking('create', object('services'), 'owner-reference')));
    expect(remedy).toMatch(/does not name the owner: .* on `RESOURCE\/finalizers`\.$/);
  });

  test('is never a wildcard', () => {
    const role = object('roles.rbac.authorization.k8s.io', 'all');
    const { remedy } = only(keepDenying(lacking('create', role, 'escalation', [permission('*', 'secrets')])));
    expect(remedy).toMatch(/`escalate`.*no role is drafted/);
  });
});

test('thousands of kubelets, each denied one call and then allowed it, are nothing', () => {
  const driver = cluster();
  for (const request of times(5000, (node) =>
    denied('get', object('secrets', `pull-${node}`), kubelet(node)),
  )) {
    driver.send(request).send({ ...request, code: 200, traits: 0 }, SECOND);
  }
  expect(driver.advance(MINUTE).anomalies()).toEqual([]);
});

test('a steady call that is denied and later granted is reported and resolved on time, though its pace never changes', () => {
  const read = { ...scaler, verb: 'get', ...object('configmaps', 'state') };
  const stateAfter = (...stretches) => {
    const driver = cluster();
    for (const [minutes, request] of stretches) run(driver, 20 * SECOND, minutes * MINUTE, () => request);
    // Other traffic goes on, so the minutes in question are not the log's tail.
    return only(driver.advance(5 * MINUTE));
  };
  const refused = { ...read, ...DENIED };
  expect(stateAfter([41, read], [7, refused]).state).toBe('open');
  expect(stateAfter([43, refused], [2, read]).state).toBe('resolved');
});

test.each([0, 30, 58])(
  'a grant resolves it at once, with the last denial at second %i of a minute',
  (second) => {
    const list = { ...scaler, verb: 'list', ...everywhere('csidrivers.storage.k8s.io') };
    const driver = cluster().advance(second * SECOND);
    for (let minute = 0; minute < 13; minute++) driver.advance(MINUTE).send({ ...list, ...DENIED });
    expect(only(driver.send(list, 5 * SECOND).advance(4 * MINUTE)).state).toBe('resolved');
  },
);
