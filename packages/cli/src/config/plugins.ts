import type { Decoder, Detector } from '@loopwatch/core';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../usage-error';
import type { ConfigFile } from './config-file';

export interface Plugin {
  readonly detectors: readonly Detector[];
  readonly decoders: readonly Decoder[];
}

// A plugin has its own copy of the API, so what it exports is recognised by shape.
function isDetector(value: unknown): value is Detector {
  const { name, detect, options } = Object(value) as Partial<Record<keyof Detector, { safeParse?: unknown }>>;
  return typeof name === 'string' && typeof detect === 'function' && typeof options?.safeParse === 'function';
}

function isDecoder(value: unknown): value is Decoder {
  const { name, decode } = Object(value) as Partial<Decoder>;
  return typeof name === 'string' && typeof decode === 'function';
}

async function loadPlugin(specifier: string, folder: string): Promise<Plugin> {
  const { resolve } = await import('import-meta-resolve');
  const url = resolve(specifier, pathToFileURL(join(folder, '/')).href);
  const loaded = (await import(url)) as { default?: { default?: unknown } };
  // CommonJS that was compiled from a default export has it one level down.
  const exported = [loaded.default?.default ?? loaded.default].flat();
  if (exported.length === 0 || !exported.every((value) => isDetector(value) || isDecoder(value))) {
    throw new Error('its default export is not a detector, a decoder or an array of them');
  }
  return { detectors: exported.filter(isDetector), decoders: exported.filter(isDecoder) };
}

/** A plugin that cannot be loaded stops the start: going on without it would pass for a healthy cluster. */
export async function loadPlugins(specifiers: readonly string[], file: ConfigFile): Promise<Plugin[]> {
  const plugins: Plugin[] = [];
  for (const [index, specifier] of specifiers.entries()) {
    try {
      plugins.push(await loadPlugin(specifier, file.folder));
    } catch (error) {
      throw file.error({
        path: ['plugins', index],
        message: `cannot load ${specifier}: ${messageOf(error)}`,
      });
    }
  }
  return plugins;
}
