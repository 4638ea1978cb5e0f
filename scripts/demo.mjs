// `npm start`: a scan of the bundled recording.
import { spawnSync } from 'node:child_process';

const RECORDING = 'test/recordings/faulty-cut.log.gz';

const { status } = spawnSync(process.execPath, ['bin/loopwatch.js', 'scan', `demo=${RECORDING}`], {
  stdio: 'inherit',
});
if (status === 0) {
  console.log(`
That was a bundled recording. Next, try:

  npx loopwatch top ${RECORDING}
  npx loopwatch scan YOUR-AUDIT.log
`);
}
process.exitCode = status ?? 1;
