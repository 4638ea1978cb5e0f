import { join } from 'node:path';

/** A file that this package's `build` script writes. The path holds from here and from the bundle. */
export const builtFile = (name: string) => join(__dirname, '../dist', name);
