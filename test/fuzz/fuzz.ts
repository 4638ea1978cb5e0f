import { deepStrictEqual } from 'node:assert';
import { createReader, stripBodies } from '../../packages/audit/src';
import { FileReader } from '../../packages/audit/src/files/file-reader';
import { disagreement } from '../../packages/audit/test/support/disagreement';
import { mutate, randomBelow, seedRecords } from '../../packages/audit/test/support/mutations';
import { factsOf } from '../../packages/audit/test/support/readers';

const [seconds, seed] = process.argv.slice(2).map(Number);
const below = randomBelow(seed);
const seeds = seedRecords();
const reader = createReader();
const fileReader = new FileReader({});
const NEWLINE = Buffer.from('\n');

function readAsLines(lines) {
  fileReader.begin({ path: 'fuzz' });
  const result = fileReader.readChunk({ pieces: lines.flatMap((line) => [line, NEWLINE]) });
  return { ...result, rejections: result.rejections.map(({ record, reason }) => ({ record, reason })) };
}

/** The reference reads each record alone, so agreement also shows that none affects its neighbour. */
function check(read, records) {
  const result = read(records);
  const found = disagreement(result, records);
  if (!found) return result;
  const culprit = records.find((record) => disagreement(read([record]), [record]));
  console.error(
    culprit ? `${culprit}\nIn base64: ${culprit.toString('base64')}` : 'A record affected another.',
  );
  const { scanner, reference } = culprit ? disagreement(read([culprit]), [culprit]) : found;
  deepStrictEqual(scanner, reference);
}

let [records, scanned] = [0, 0];
for (const end = Date.now() + seconds * 1000; Date.now() < end;) {
  const batch = Array.from({ length: 40 }, () => {
    const record = seeds[below(seeds.length)];
    return below(8) ? mutate(record, below) : record;
  });
  scanned += batch.length - check((all) => reader.read(all), batch).declined;
  check(
    readAsLines,
    batch.filter((record) => !record.includes(NEWLINE)),
  );
  const original = factsOf(reader.read([batch[0]]));
  const stripped = factsOf(reader.read(stripBodies(batch[0]).events));
  const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
  deepStrictEqual(sorted(stripped), sorted(original), `Stripping changed ${batch[0]}`);
  records += batch.length;
}
console.log(`${records} records, of which the scanner took ${scanned}: no trap, hang or disagreement.`);
