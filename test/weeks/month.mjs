// A healthy cluster's 38 days, in `scan` and in an embedded worker.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BINARY, startWorker } from '../servers/worker.mjs';
import { asLines, healthyDays } from './habits.mjs';

/** An hour's slot is first used again after 36 days. */
const DAYS = 38;
const PRINTED = [2, 10, 17, 24, 31, 36, 38];
/** Two whole weeks, since memory follows the week's habits. The first week is left to the compiler. */
const WEEKS = { early: [8, 14], late: [32, 38] };
/** How much each may grow from the one to the other. Resident memory is only printed: it includes garbage. */
const LEVEL_MIB = { 'heap MiB': 3, 'external MiB': 1 };
const LEVEL_HOURS = 1.1;

const MEMORY_PROBE = {
  NODE_OPTIONS: `--expose-gc --import=${new URL('memory-probe.mjs', import.meta.url)}`,
};

const warningsIn = ({ anomalies }) =>
  anomalies
    .filter(({ severity, episodes }) => [{ severity }, ...episodes].some((one) => one.severity !== 'info'))
    .map(({ detector, firstSeen, summary }) => `${firstSeen} ${detector}: ${summary}`);

export const diskMiB = (folder) =>
  Number(execFileSync('du', ['-sk', folder]).toString().split('\t')[0]) / 1024;

const inMiB = (bytes) => Number((bytes / 2 ** 20).toFixed(1));

async function measure(worker, state, day) {
  process.kill(worker.pid, 'SIGUSR2');
  const { heapUsed, external, rss } = await worker.waitFor(
    'the memory in use',
    () => worker.logs().filter(({ msg }) => msg === 'memory')[day - 1],
  );
  return {
    'heap MiB': inMiB(heapUsed),
    // Most of it is the scanner's address space, which is never touched.
    'external MiB': inMiB(external),
    'resident MiB': inMiB(rss),
    'hours MiB': Number(diskMiB(join(state, 'hours')).toFixed(2)),
    'checkpoint kB': Math.round(readFileSync(join(state, 'checkpoint.json'), { flag: 'a+' }).length / 1000),
  };
}

function assertLevel(sizes) {
  for (const [name, allowed] of Object.entries(LEVEL_MIB)) {
    const mean = ([first, last]) =>
      sizes.slice(first, last + 1).reduce((total, size) => total + size[name], 0) / 7;
    const [early, late] = [mean(WEEKS.early), mean(WEEKS.late)];
    const change = `from ${early.toFixed(1)} in the second week to ${late.toFixed(1)} in the last`;
    console.log(`${name}: ${change}`);
    assert.ok(late <= early + allowed, `${name} is not level: it rose ${change}`);
  }
  assert.ok(sizes[38]['hours MiB'] <= sizes[36]['hours MiB'] * LEVEL_HOURS, 'hours are not level');
}

export async function month(seed, folder) {
  const [log, state] = [join(folder, 'audit.log'), join(folder, 'state')];
  appendFileSync(log, '');
  const worker = await startWorker(['--embedded', '--state-folder', state, '--follow', `prod=${log}`], {
    env: MEMORY_PROBE,
  });
  const sizes = [];
  const warnings = new Set();
  let [day, events] = [0, 0];
  try {
    for (const ofDay of healthyDays(DAYS, seed)) {
      appendFileSync(log, asLines(ofDay));
      events += ofDay.length;
      const report = await worker.waitForReport('a day', ({ input }) => input.events === events, {
        seconds: 300,
      });
      for (const warning of warningsIn(report)) warnings.add(warning);
      sizes[++day] = await measure(worker, state, day);
    }
  } finally {
    await worker.stop();
  }
  const scanned = JSON.parse(execFileSync(process.execPath, [BINARY, 'scan', log, '-o', 'json']));
  const listed = scanned.anomalies.map(({ detector, users }) => `${detector} ${users[0].split(':').at(-1)}`);
  console.log(
    `\nSeed ${seed}: ${events} events in ${DAYS} days. Only listed: ${listed.join(', ') || 'nothing'}.`,
  );
  console.table(Object.fromEntries(PRINTED.map((printed) => [printed, sizes[printed]])));
  assert.deepEqual({ run: [...warnings], scan: warningsIn(scanned) }, { run: [], scan: [] });
  assertLevel(sizes);
}
