// npm run chaos -- [--seed N] [--faults N]
import { parseArgs } from 'node:util';
import { runChaos } from './chaos.mjs';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, faults: { type: 'string', default: '50' } },
});
const [seed, faults] = [Number(values.seed), Number(values.faults)];
const { minutes, report, notified } = await runChaos({ seed, faults, say: console.log });
console.log(
  `Equal to scan after ${faults} faults (seed ${seed}): ${minutes} minutes of log, ${report.input.events} events, ` +
    `${report.anomalies.length} anomalies. ${notified} incidents were notified, each opened once.`,
);
