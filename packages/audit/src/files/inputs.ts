import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';

export interface Input {
  /** Wins over any name in the events' envelopes. */
  readonly cluster?: string;
  /** A file, a folder, or `-` for standard input. */
  readonly path: string;
}

export interface Source extends Input {
  /** Undefined for a pipe. */
  readonly size?: number;
  /** Found in a folder, where files of other kinds are to be expected. */
  readonly found?: boolean;
}

/** A path that cannot be read. The message names it and the cause. */
export class InputError extends Error {
  override readonly name = 'InputError';

  constructor(
    readonly path: string,
    cause: unknown,
  ) {
    const { errno = 0, message } = cause as NodeJS.ErrnoException;
    super(`cannot read ${path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`, { cause });
  }
}

async function* walk(input: Input, found: boolean, seen: Set<string>): AsyncGenerator<Source> {
  const { path } = input;
  try {
    const stats = await stat(path);
    if (stats.isFile()) yield { ...input, size: stats.size, found };
    else if (stats.isDirectory()) {
      // A link can lead back to a folder above it.
      const real = await realpath(path);
      if (seen.has(real)) return;
      seen.add(real);
      const names = (await readdir(path)).filter((name) => !name.startsWith('.')).sort();
      for (const name of names) yield* walk({ ...input, path: join(path, name) }, true, seen);
    } else if (!found) yield input;
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(path, error);
  }
}

/** Lists everything first, so that a mistyped path fails before any long read. */
export async function listSources(inputs: readonly Input[]): Promise<Source[]> {
  const sources: Source[] = [];
  for (const input of inputs) {
    if (input.path === '-') sources.push(input);
    else for await (const source of walk(input, false, new Set())) sources.push(source);
  }
  return sources;
}
