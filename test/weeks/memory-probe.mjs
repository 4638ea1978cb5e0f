// Loaded into a worker. On SIGUSR2 it logs the memory in use, without the garbage.
import { setTimeout as sleep } from 'node:timers/promises';

process.on('SIGUSR2', async () => {
  globalThis.gc();
  // Array buffers are freed on another thread, after the collection.
  await sleep(20);
  globalThis.gc();
  console.log(JSON.stringify({ msg: 'memory', ...process.memoryUsage() }));
});
