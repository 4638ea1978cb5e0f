import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { createReader } from '../src';
import { Scanner } from '../src/scanner/scanner';
import { disagreement } from './support/disagreement';
import { call, event, goJson, VARIED } from './support/events';
import { mutate, randomBelow, seedRecords } from './support/mutations';
import { factsOf, read, rowsOf, toBytes } from './support/readers';

function expectAgreement(...records) {
  const bytes = records.map(toBytes);
  const result = read(...bytes);
  const found = disagreement(result, bytes);
  expect(found?.scanner).toEqual(found?.reference);
  return result;
}

/** JSON with its keys shuffled, and with white space, needless escapes and repeated keys at the given rates. */
function respell(value, below, rates) {
  const sometimes = (rate) => below(1000) < rate * 1000;
  const space = () => (sometimes(rates.space) ? ' \t\r\n'[below(4)] : '');
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const spell = (character) =>
    sometimes(rates.escape)
      ? character.split('').map(escape).join('')
      : JSON.stringify(character).slice(1, -1);
  function write(item) {
    if (typeof item === 'string') return `"${[...item].map(spell).join('')}"`;
    if (typeof item !== 'object' || item === null) return JSON.stringify(item);
    if (Array.isArray(item)) return `[${space()}${item.map(write).join(`${space()},${space()}`)}]`;
    const members = [];
    for (const [key, inner] of Object.entries(item)) {
      if (inner === undefined) continue;
      for (const one of sometimes(rates.repeat) ? [inner, 'again'] : [inner]) {
        members.splice(below(members.length + 1), 0, `${write(key)}${space()}:${space()}${write(one)}`);
      }
    }
    return `{${space()}${members.join(`${space()},${space()}`)}${space()}}`;
  }
  return write(value);
}

const lookAlike = fc.constantFrom(
  'verb',
  'auditID',
  'user',
  'metadata',
  'resourceVersion',
  'generation',
  'spec',
  'os',
);
const text = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 20 }),
  fc.constantFrom('","verb":"delete', '\\', '\\"', '}', '{"auditID":1}'),
  fc.string({
    unit: fc.constantFrom('1', '17', '2026', '03', '0000', ':', '-', 'T', '.', ' ', '10:00'),
    maxLength: 14,
  }),
);
const { body } = fc.letrec((tie) => ({
  body: fc.dictionary(fc.oneof(lookAlike, text), tie('value'), { maxKeys: 4 }),
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.maxSafeInteger(),
    fc.nat(),
    fc.boolean(),
    fc.constant(null),
    tie('body'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
}));
const anyEvent = fc
  .tuple(
    fc.constantFrom(...VARIED),
    fc.record(
      { requestObject: body, responseObject: body, userAgent: text, unknown: body },
      { requiredKeys: [] },
    ),
  )
  .map(([base, overrides]) => ({ ...base, ...overrides }));

test.each([
  ['key order', { space: 0, escape: 0, repeat: 0 }],
  ['white space', { space: 0.3, escape: 0, repeat: 0 }],
  ['escapes', { space: 0, escape: 0.001, repeat: 0 }],
  ['repeated keys', { space: 0, escape: 0, repeat: 0.02 }],
])('agrees with the reference on any text and %s, plain and embedded', (_, rates) => {
  let scanned = 0;
  const property = fc.property(anyEvent, fc.integer(), (value, seed) => {
    const spelled = respell(value, randomBelow(seed), rates);
    const result = expectAgreement(spelled, { log: spelled }, `{"items":[${spelled},${spelled}]}`);
    if (rates.repeat === 0) expect(factsOf(result)[0]).toEqual(factsOf(read(value))[0]);
    if (result.declined < 3) scanned++;
  });
  fc.assert(property, { seed: 7, numRuns: 150 });
  // Declining everything would agree too.
  expect(scanned).toBeGreaterThan(15);
});

test('agrees with an escape at every position of a vector', () => {
  for (const special of ['"', '\\', '\\\\"', '\n', 'é', '😀', '10:00:47']) {
    const records = Array.from({ length: 34 }, (_, shift) =>
      event({ requestObject: { a: 'x'.repeat(shift) + special } }),
    );
    expect(expectAgreement(...records, ...records.map((one) => ({ log: goJson(one) }))).declined).toBe(0);
  }
});

test('agrees on a record cut at every byte, between two whole ones', () => {
  for (const whole of [VARIED[1], { log: goJson(VARIED[5]) }].map(toBytes)) {
    const cuts = Array.from({ length: whole.length - 1 }, (_, length) => whole.subarray(0, length + 1));
    const result = expectAgreement(whole, ...cuts, whole);
    expect([result.events, result.rejections.length]).toEqual([2, cuts.length]);
  }
});

test('agrees on mutated records', () => {
  const below = randomBelow(1);
  const seeds = seedRecords();
  const result = expectAgreement(
    ...Array.from({ length: 2000 }, () => mutate(seeds[below(seeds.length)], below)),
  );
  expect(result.declined).toBeLessThan(1900);
});

test.each(['faulty-cut', 'healthy-cut'])('agrees on the recording %s, and takes nearly all of it', (name) => {
  const log = gunzipSync(readFileSync(join(__dirname, `../../../test/recordings/${name}.log.gz`)));
  const lines = log.toString().trim().split('\n');
  expect(expectAgreement(...lines).declined).toBeLessThan(lines.length / 50);
});

test('two series whose hashes collide stay apart', () => {
  const names = Array.from({ length: 100 }, (_, index) => `pod-${100 + index}`);
  const reader = createReader({}, new Scanner({ hashMask: 0 }));
  const result = reader.read([...names, ...names].map((name) => toBytes(call('get', 'pods', {}, { name }))));
  expect(rowsOf(result).map(({ series }) => series.name)).toEqual([...names, ...names]);
  expect(result.declined).toBe(0);
});

test.each(['pods', 'namespaces', 'oauthaccesstokens', ''])(
  'agrees on calls to %j that differ only in the name',
  (resource) => {
    const names = ['a', 'b', '', 'say "hi"', 'nul\0', 'long'.repeat(200), 'a', undefined, 7];
    const calls = names.map((name) => call('get', resource, {}, { name }));
    expect(expectAgreement(...calls).events).toBe(names.length);
  },
);

test('starts afresh when its table of series is full', () => {
  const reader = createReader();
  const padding = 'x'.repeat(100_000);
  for (let round = 0; round < 12; round++) {
    const users = Array.from({ length: 50 }, (_, index) => `user-${index && round}-${index}`);
    const result = reader.read(
      users.map((username) => toBytes(event({ user: { username }, userAgent: padding }))),
    );
    expect(rowsOf(result).map(({ series }) => series.user)).toEqual(users);
    expect(result.declined).toBe(0);
  }
});

test('forgets its names once a day, and not each time that it meets an older event', () => {
  const scanner = new Scanner();
  const startsAfresh = [1, 1, 2, 2, 1, 2, 1].map((day) => {
    const time = `2021-03-0${day}T10:00:00.000000Z`;
    const record = toBytes(event({ requestReceivedTimestamp: time, stageTimestamp: time }));
    return scanner.scanRecords([record]).firstText === 0;
  });
  expect(startsAfresh).toEqual([true, false, false, true, false, false, false]);
});

test('an entry cannot pose as the stand-in for another event', () => {
  const result = expectAgreement({ items: [event(), { auditID: 0 }, '{"auditID":0}'] });
  expect(result.events).toBe(1);
});
