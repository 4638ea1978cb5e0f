// Child processes, free ports and polling, for tests that start real programs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MILLISECONDS = 200;
const QUOTED_OUTPUT = 4000;

/** Loopback ports that were free a moment ago, all different. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Polls until `check` gives something truthy, and returns that. A throw means "not yet". */
export async function waitFor(what, check, { seconds = 90, abandonIf = () => false } = {}) {
  const deadline = Date.now() + seconds * 1000;
  let cause;
  while (Date.now() < deadline && !abandonIf()) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(POLL_MILLISECONDS);
  }
  throw new Error(`Gave up waiting for ${what}${cause ? `: ${cause.message}` : ''}`, { cause });
}

/** Starts a program that never outlives this process. */
export function startProcess(command, args, options = {}) {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const killOnExit = () => child.kill('SIGKILL');
  process.on('exit', killOnExit);

  let output = '';
  let running = true;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  }
  const exited = once(child, 'close').then(([status, signal]) => {
    running = false;
    process.off('exit', killOnExit);
    return status ?? signal;
  });

  return {
    pid: child.pid,
    /** The exit status, or the name of the signal that ended it. */
    exited,
    output: () => output,
    /** Like `waitFor`, but stops when the program does, and quotes what it printed. */
    async waitFor(what, check, { seconds } = {}) {
      try {
        return await waitFor(what, check, { seconds, abandonIf: () => !running });
      } catch (error) {
        throw new Error(`${error.message}\n${output.slice(-QUOTED_OUTPUT)}`, { cause: error });
      }
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}
