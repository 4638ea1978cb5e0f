import type { Severity, Timeline } from '@loopwatch/core';
import picocolors from 'picocolors';
import wrapAnsi from 'wrap-ansi';
import { type Fact, splitRemedy } from '../wording/facts';
import { printable, printableLines } from '../wording/printable';

export interface TextOptions {
  /** Whether to use terminal colours. */
  readonly color?: boolean;
}

export type Colors = ReturnType<typeof picocolors.createColors>;

const COLUMNS = 100;
const LABEL_COLUMNS = 9;
const BARS = '▁▂▃▄▅▆▇█';
const MOST_BARS = 60;
/** Stands in for the spaces inside a command, to keep it on one line. `printable` lets no real one through. */
const GLUE = '\u2064';

export function colorsFor({ color = false }: TextOptions): Colors {
  return picocolors.createColors(color);
}

export function severityColor(severity: Severity, colors: Colors): (text: string) => string {
  return { critical: colors.red, warning: colors.yellow, info: colors.cyan }[severity];
}

/** Escapes the text, and wraps it with a hanging indent. `lead` is trusted, and `indent` columns wide. */
export function paragraph(text: string, indent: number, lead = ' '.repeat(indent)): string {
  const width = COLUMNS - indent;
  const glued = printable(text).replace(/`[^`]+`/g, (command) =>
    command.length < width ? command.replaceAll(' ', GLUE) : command,
  );
  const wrapped = (glued.length > width ? wrapAnsi(glued, width, { hard: true }) : glued).replaceAll(
    GLUE,
    ' ',
  );
  return lead + wrapped.replaceAll('\n', `\n${' '.repeat(indent)}`);
}

export function factLines(facts: readonly Fact[], colors: Colors): string[] {
  return facts.flatMap(([label, lines]) =>
    lines.map((line, index) =>
      paragraph(
        line,
        LABEL_COLUMNS,
        index === 0 ? colors.dim(`  ${label}`.padEnd(LABEL_COLUMNS)) : undefined,
      ),
    ),
  );
}

/** A manifest is neither wrapped nor indented, so that it can be copied as it stands. */
export function remedyLines(remedy: string, colors: Colors): string[] {
  const { advice, manifest } = splitRemedy(remedy);
  const lines = factLines([['Fix', advice.split('\n').filter(Boolean)]], colors);
  return manifest ? [...lines, '', printableLines(manifest)] : lines;
}

export function rateFact({ counts }: Timeline): Fact[] {
  const shown = counts.slice(-MOST_BARS);
  const peak = Math.max(...shown);
  if (shown.length < 3 || peak === 0) return [];
  const bars = shown.map((n) => (n === 0 ? '·' : BARS[Math.ceil((n / peak) * BARS.length) - 1])).join('');
  return [['Rate', [`${bars} by minute, up to ${peak}`]]];
}

export function joinBlocks(blocks: readonly (readonly string[])[]): string {
  const texts = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${texts.join('\n\n')}\n`;
}
