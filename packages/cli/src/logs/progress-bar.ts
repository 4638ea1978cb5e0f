import type { Progress } from '@loopwatch/audit';

export interface ProgressBar {
  readonly update: (progress: Progress) => void;
  readonly stop: () => void;
}

const megabytes = (bytes: number) => Math.round(bytes / 1e6);

/** Drawn on standard error, and only if that is a terminal. */
export async function startProgressBar(): Promise<ProgressBar | undefined> {
  if (!process.stderr.isTTY) return undefined;
  const { SingleBar, Presets } = (await import('cli-progress')).default;
  // Line wrapping is left alone: an interrupt would leave it off in the user's terminal.
  const options = { clearOnComplete: true, linewrap: true };
  let bar: InstanceType<typeof SingleBar> | undefined;
  return {
    update({ bytesRead, totalBytes }) {
      if (bar === undefined) {
        const format = totalBytes ? 'Reading {bar} {percentage}% of {size} MB' : 'Read {read} MB';
        bar = new SingleBar({ ...options, format }, Presets.shades_classic);
        bar.start(totalBytes || Infinity, 0, { size: megabytes(totalBytes ?? 0), read: 0 });
      }
      bar.update(bytesRead, { read: megabytes(bytesRead) });
    },
    stop: () => bar?.stop(),
  };
}
