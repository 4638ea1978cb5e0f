import { RequestScan } from '@loopwatch/core';
import { sum } from '@loopwatch/fleet';
import { renderTopCsv, renderTopText } from '@loopwatch/outputs/top';
import { loadConfig } from '../config/config';
import { parseInput } from '../logs/input';
import { readLogs } from '../logs/read-logs';
import { SpillFile } from '../logs/spill-file';
import { asJson, warn } from '../terminal';
import { camelCase, type Field, FILTER_FIELDS } from '../top/fields';
import { createFilter, type Filters } from '../top/filter';
import { type Order, type Row, Tally } from '../top/tally';

const DEFAULT_FIELDS: readonly Field[] = ['user', 'verb', 'resource', 'name'];
const TEXT_ROWS = 20;

export interface TopOptions extends Omit<Filters, 'patterns'> {
  readonly by?: readonly Field[];
  readonly sort: Order;
  readonly limit?: number;
  readonly format: 'text' | 'json' | 'csv';
  readonly config?: string;
  /** The patterns of each field's filter. */
  readonly [field: string]: unknown;
}

function patternsOf(options: TopOptions): Filters['patterns'] {
  const given = FILTER_FIELDS.map((field) => [field, options[camelCase(field)]] as const);
  return Object.fromEntries(given.filter(([, patterns]) => patterns !== undefined));
}

function withNames(fields: readonly string[], { key, ...measures }: Row) {
  return { ...Object.fromEntries(fields.map((field, index) => [field, key[index]])), ...measures };
}

export async function top(paths: string[], options: TopOptions): Promise<void> {
  const { by = DEFAULT_FIELDS, format, limit = format === 'text' ? TEXT_ROWS : 0 } = options;
  const { engine, decoders } = await loadConfig(options.config);
  const scan = new RequestScan(engine.settings, new SpillFile());
  const { events, skipped, rejected } = await readLogs(paths.map(parseInput), decoders, (block) =>
    scan.add(block),
  );

  const matches = createFilter({ ...options, patterns: patternsOf(options) });
  const tally = new Tally(by);
  let [requests, matched, first, last] = [0, 0, Infinity, -Infinity];
  const { foldedNames } = scan.finish((request) => {
    requests++;
    first = Math.min(first, request.time);
    last = Math.max(last, request.time);
    if (!matches(request)) return;
    matched++;
    tally.add(request);
  });
  if (foldedNames)
    warn('some names were folded into * to save memory; raise engine.memoryBudgetMiB to keep them');

  const span = Math.min(last, options.before ?? last) - Math.max(first, options.after ?? first);
  const rows = tally.rows(options.sort, limit || Infinity, span);
  const table = { by: by.map(camelCase), total: { requests: matched, groups: tally.size }, rows };
  const input = { events, requests, skipped, rejected: sum(Object.values(rejected), (count) => count) };
  const render = {
    text: () => renderTopText({ ...table, by }),
    csv: () => renderTopCsv(table),
    json: () =>
      asJson({
        input,
        approximate: foldedNames,
        ...table,
        rows: rows.map((row) => withNames(table.by, row)),
      }),
  };
  process.stdout.write(render[format]());
}
