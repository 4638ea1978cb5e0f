import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StoredIncidents } from '../src/fleet/stored-incidents';
import { decodeIncident } from '../src/formats/records';

const { incident } = decodeIncident(readFileSync(join(__dirname, 'samples/incident-v1.avro')));
const withRequests = (requests) => ({ incident: { ...incident, requests }, notified: [] });

function setUp() {
  const log = [];
  const send = async (records) =>
    void log.push(...records.map(({ key, value }) => ({ key: Buffer.from(key), value })));
  const readerOf = (records) => {
    const ledger = new StoredIncidents(send);
    for (const record of records) ledger.take(record);
    return ledger;
  };
  return { log, readerOf, owner: readerOf([]) };
}

test('of the saves that wait, only the latest is sent, and the next owner reads it', async () => {
  const { log, owner, readerOf } = setUp();
  await Promise.all([owner.save(withRequests(1)), owner.save(withRequests(2))]);
  expect(log).toHaveLength(1);
  expect(readerOf(log).records.get(incident.id)).toEqual(withRequests(2));
});

test('the highest revision wins, in whatever order the records lie', async () => {
  const { log, owner, readerOf } = setUp();
  await owner.save(withRequests(1));
  await owner.save(withRequests(2));
  expect(readerOf(log.toReversed()).records.get(incident.id)).toEqual(withRequests(2));
});

test('reading back its own earlier writes undoes nothing', async () => {
  const { log, owner, readerOf } = setUp();
  await owner.save(withRequests(1));
  await owner.remove(incident.id);
  owner.take(log[0]);
  expect(owner.records.size).toBe(0);
  expect(readerOf(log).records.size).toBe(0);

  await owner.save(withRequests(3));
  owner.take(log[1]);
  expect(owner.records.get(incident.id)).toEqual(withRequests(3));
});
