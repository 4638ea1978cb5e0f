import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtInDetectors } from '../src';

const sections = readFileSync(join(__dirname, '../../../docs/detectors.md'), 'utf8').split(/^## /m);

test.each(builtInDetectors)(
  '$name has its tests, and a section with its options and its faults',
  ({ name, options }) => {
    const section = sections.find((text) => text.startsWith(`${name}\n`));
    for (const option of Object.keys(options.parse({}))) expect(section).toContain(`\`${option}\``);
    expect(section).toContain('When it is wrong');
    expect(existsSync(join(__dirname, `${name}.test.ts`))).toBe(true);
  },
);
