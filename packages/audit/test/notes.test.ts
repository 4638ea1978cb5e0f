import { createReader, stripBodies } from '../src';
import { diffBodies } from '../src/notes/body-diff';
import { Suspects } from '../src/notes/suspects';
import { auditId, call, event, goJson } from './support/events';
import { readByReference, toBytes } from './support/readers';

const START = Date.UTC(2026, 2, 2, 10);
let clusters = 0;

const timed = (events, every = 1000) =>
  events.map((one, index) => {
    const time = new Date(START + index * every).toISOString();
    return { ...one, auditID: auditId(index), requestReceivedTimestamp: time, stageTimestamp: time };
  });
const notesIn = ({ blocks }) => blocks.flatMap(({ notes = [] }) => notes);

/** The notes as the scanner, the reference reader, an envelope and the gateway each give them, which must agree. */
function notesOf(events) {
  const read = (records) => notesIn(createReader().read(records.map(toBytes)));
  const notes = read(events);
  expect(notesIn(readByReference(events))).toEqual(notes);
  expect(read(events.map((one) => ({ log: goJson(one) })))).toEqual(notes);
  expect(read(stripBodies(toBytes({ items: events }), `cluster-${clusters++}`).events)).toEqual(notes);
  return notes;
}

const rounds = (count, make) => Array.from({ length: count }, (_, round) => make(round)).flat();
const changesOf = (events, every?) =>
  [...new Set(notesOf(timed(events, every)).map(({ changes }) => JSON.stringify(changes)))].map((changes) =>
    JSON.parse(changes),
  );
const write = (object, version, more = {}) => {
  const body = { metadata: { resourceVersion: String(version) }, ...object };
  return event({ requestObject: body, responseObject: body, ...more });
};

describe('grants', () => {
  const allowed = (reason) =>
    event({ annotations: { 'authorization.k8s.io/reason': `RBAC: allowed by ${reason}` } });

  test('names the binding and role that allow a call, once in five minutes', () => {
    const calls = rounds(10, () => allowed('RoleBinding "run/shop" of ClusterRole "edit" to User "u"'));
    const grant = {
      kind: 'grant',
      verb: 'update',
      resource: 'deployments.apps',
      namespace: 'shop',
      binding: 'run',
      roleKind: 'ClusterRole',
      role: 'edit',
    };
    expect(notesOf(timed(calls, 60_000))).toMatchObject([
      { ...grant, time: START },
      { ...grant, time: START + 300_000 },
    ]);
  });

  test('the end of a watch, dated in an earlier period, does not name it again', () => {
    const calls = timed(
      rounds(10, () => allowed('RoleBinding "run/shop" of Role "edit" to User "u"')),
      60_000,
    );
    expect(notesOf([...calls, calls[0], calls[9]])).toHaveLength(2);
  });

  test("leaves out Kubernetes' own bindings", () => {
    expect(
      notesOf([allowed('ClusterRoleBinding "system:node" of ClusterRole "system:node" to User "u"')]),
    ).toEqual([]);
  });
});

describe('fields', () => {
  test('names a timestamp that alone changes, without its value', () => {
    const loop = rounds(20, (round) =>
      write({ status: { at: new Date(START + round).toISOString(), ready: true } }, round),
    );
    expect(changesOf(loop)).toEqual([[{ path: 'status.at' }]]);
  });

  test('says that nothing changes only where the version stays', () => {
    expect(changesOf(rounds(20, () => write({ spec: { a: 1 } }, 7)))).toEqual([[]]);
    expect(changesOf(rounds(20, (round) => write({ spec: { a: 1 } }, round)))).toEqual([]);
  });

  test('sees a fight through the scale subresource, though one side began long before', () => {
    const apply = (round) => write({ spec: { replicas: 2, paused: false } }, round, { verb: 'patch' });
    const objectRef = { ...event().objectRef, subresource: 'scale' };
    const scale = (round) =>
      write({ kind: 'Scale', spec: { replicas: 3 } }, round, { objectRef, user: { username: 'hpa' } });
    const fight = [
      ...rounds(10, apply),
      ...rounds(10, (round) => [scale(20 + 2 * round), apply(21 + 2 * round)]),
    ];
    expect(changesOf(fight)).toEqual([
      [{ path: 'spec.replicas', values: [2, 3] }],
      [{ path: 'spec.replicas', values: [3, 2] }],
    ]);
  });

  test('reads patches where responses are not logged', () => {
    const patch = (value) =>
      event({ verb: 'patch', requestObject: [{ op: 'replace', path: '/spec/ports/0/a~1b', value }] });
    expect(changesOf(rounds(8, (round) => patch(round % 2 ? 'on' : 'off')))).toEqual([
      [{ path: 'spec.ports[0].a/b' }],
    ]);
  });

  test('parses nothing for objects that move on, or for Secrets', () => {
    expect(changesOf(rounds(8, (round) => write({ status: { ready: round } }, round)))).toEqual([]);
    const secret = (round) => call('update', 'secrets', { requestObject: { data: { a: round % 2 } } });
    expect(changesOf(rounds(20, secret))).toEqual([]);
  });

  test('samples a fast loop only now and then', () => {
    const notes = notesOf(timed(rounds(900, () => write({ spec: { a: 1 } }, 7))));
    expect(notes.length).toBe(7);
  });

  test("keeps one cluster's object apart from another's", () => {
    const events = timed(rounds(10, () => [write({ spec: { a: 1 } }, 7), write({ spec: { a: 2 } }, 8)]));
    const { blocks } = createReader().read(events.map(toBytes), (record) => `cluster-${record % 2}`);
    expect(blocks.map(({ notes }) => notes.map(({ changes }) => changes.length))).toEqual([
      [0, 0, 0, 0, 0],
      [0, 0, 0, 0, 0],
    ]);
  });
});

describe('diffBodies', () => {
  const before = { metadata: { generation: 1, labels: { a: 'x' } }, data: { n: 1 }, spec: { replicas: 1 } };
  const after = { metadata: { generation: 2 }, data: { n: 2 }, spec: { replicas: 2, image: 'web' } };

  test('shows numbers outside data, and strings only when asked', () => {
    expect(diffBodies(before, after, { resource: 'things' })).toEqual([
      { path: 'data.n', change: 'changed' },
      { path: 'metadata.labels.a', change: 'removed' },
      { path: 'spec.image', change: 'added' },
      { path: 'spec.replicas', change: 'changed', before: 1, after: 2 },
    ]);
    expect(diffBodies(before, after, { resource: 'things', strings: true })[2]).toMatchObject({
      after: 'web',
    });
  });

  test.each(['secrets', 'serviceaccounts/token', 'tokenreviews.authentication.k8s.io'])(
    'shows no value of %s',
    (resource) => {
      expect(diffBodies(before, after, { resource, strings: true })).toEqual([
        { path: 'data', change: 'changed' },
        { path: 'metadata.labels.a', change: 'removed' },
        { path: 'spec.image', change: 'added' },
        { path: 'spec.replicas', change: 'changed' },
      ]);
    },
  );
});

test('a writer is forgotten after idle days, and an hourly one is not', () => {
  const suspects = new Suspects();
  const judge = (series, hour) =>
    suspects.judge({ cluster: 'prod', series, time: START + hour * 3_600_000, digest: 1, bytes: 1000 });
  judge('idle', 0);
  const hourly = Array.from({ length: 60 }, (_, hour) => judge('hourly', hour));
  expect(hourly.lastIndexOf('innocent')).toBe(0);
  expect([judge('idle', 60), judge('idle', 61)]).toEqual(['innocent', 'first']);
});

test('a slow writer that is well known is sampled seldom, and again every five minutes once it loops', () => {
  const suspects = new Suspects();
  const samplesAmong = (writes, from, every) =>
    Array.from({ length: writes }, (_, index) =>
      suspects.judge({ cluster: 'prod', series: 's', time: from + index * every, digest: 1, bytes: 1000 }),
    ).filter((sampling) => sampling === 'later').length;
  samplesAmong(100, START, 600_000);
  expect(samplesAmong(40, START + 100 * 600_000, 600_000)).toBe(2);
  expect(samplesAmong(360, START + 140 * 600_000, 5000)).toBe(6);
});
