import { InputError } from '@loopwatch/audit';
import { CommanderError } from 'commander';
import { ExitStatus } from './exit-status';
import { createProgram } from './program';
import { warn } from './terminal';
import { UsageError } from './usage-error';
import { inlineLess, keepHeapTight, keepNewObjectsYoung } from './v8-tuning';

/** Node sets aside 10 GB of addresses for each instance of the scanner, though it uses few of them. */
const lacksAddressSpace = (error: unknown) =>
  error instanceof RangeError && error.message.includes('Wasm memory');

function crash(error: unknown): never {
  if (lacksAddressSpace(error)) {
    warn(
      'the address space is too small: raise `ulimit -v`, or set NODE_OPTIONS=--disable-wasm-trap-handler',
    );
    process.exit(ExitStatus.usage);
  }
  console.error(error);
  process.exit(ExitStatus.crashed);
}

// Commands set the exit status and return. `process.exit` would cut short what a pipe has yet to take.
function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : ExitStatus.usage;
  } else if (error instanceof UsageError || error instanceof InputError) {
    warn(error.message);
    process.exitCode = ExitStatus.usage;
  } else {
    crash(error);
  }
}

process.on('uncaughtException', crash);
for (const stream of [process.stdout, process.stderr]) {
  // A reader that has seen enough, such as `head`, closes the pipe.
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout) warn(`cannot write the output: ${error.message}`);
    process.exit(ExitStatus.usage);
  });
}
keepHeapTight();
keepNewObjectsYoung();
inlineLess();
createProgram().parseAsync().catch(fail);
