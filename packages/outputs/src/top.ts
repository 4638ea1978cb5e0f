import { flagOf, type TopAnswer, type TopTable } from '@loopwatch/core/query';
import { stringify } from 'csv-stringify/sync';
import { columns, decimal } from './text/columns';
import { money } from './wording/money';
import { printable } from './wording/printable';
import { bytes, count, whole } from './wording/quantities';

export interface TopColumns {
  /** Adds what faults made of the audit bytes, and their price if the rows have one. */
  readonly showsCost?: boolean;
}

const costColumns = ({ rows: [row] }: TopTable, { showsCost = false }: TopColumns) => ({
  hasFaults: showsCost && row?.faultBytes !== undefined,
  hasPrice: showsCost && row?.price !== undefined,
});

function whyEmpty({ requests, from, to }: TopAnswer['read']): string {
  if (requests === 0) return 'There are no requests in that period, for those clusters.\n';
  return (
    `No request matches, of ${whole(requests)} from ${from} to ${to}. ` +
    'A pattern must match the whole value; `*` matches any text.\n'
  );
}

/** The figures come first, so that long names push nothing out of line. Names are never cut. */
export function renderTopText(table: TopAnswer, options: TopColumns = {}): string {
  const { by, rows, total } = table;
  if (rows.length === 0) return whyEmpty(table.read);
  const { hasFaults, hasPrice } = costColumns(table, options);
  const figures = [
    ...['REQUESTS', 'PER MIN', 'ERRORS', 'LOGGED'],
    ...(hasFaults ? ['BY FAULTS'] : []),
    ...(hasPrice ? ['PRICE'] : []),
    ...['P50 MS', 'P99 MS', 'SERVER S'],
  ];
  const cells = rows.map((row) => [
    whole(row.requests),
    decimal(row.requestsPerMinute),
    whole(row.errors),
    bytes(row.auditBytes),
    ...(hasFaults ? [bytes(row.faultBytes!)] : []),
    ...(hasPrice ? [money(row.price!)] : []),
    decimal(row.latencyMs?.p50),
    decimal(row.latencyMs?.p99),
    decimal(row.serverMs / 1000),
    ...by.map((field) => row[field] ?? ''),
  ]);
  const lines = columns(
    [...figures, ...by.map((field) => flagOf(field).toUpperCase())],
    cells,
    figures.length,
  );
  const shown = `${whole(rows.length)} of ${count(total.groups, 'group')}, ${count(total.requests, 'request')} in all`;
  return `${lines.join('\n')}\n\n${shown}\n`;
}

/** The columns of cost come last, so that the others are always in the same place. */
export function renderTopCsv(table: TopTable, options: TopColumns = {}): string {
  const { by, rows } = table;
  const { hasFaults, hasPrice } = costColumns(table, options);
  const costs = [...(hasFaults ? ['faultBytes' as const] : []), ...(hasPrice ? ['price' as const] : [])];
  const records = rows.map((row) => [
    ...by.map((field) => printable(row[field] ?? '')),
    row.requests,
    row.requestsPerMinute,
    row.errors,
    row.auditBytes,
    row.latencyMs?.p50,
    row.latencyMs?.p99,
    row.latencyMs?.max,
    row.serverMs,
    ...costs.map((cost) => row[cost]),
  ]);
  const header = [
    ...by,
    'requests',
    'requestsPerMinute',
    'errors',
    'auditBytes',
    'p50Ms',
    'p99Ms',
    'maxMs',
    'serverMs',
    ...costs,
  ];
  // In some locales a spreadsheet splits at semicolons, which would start a cell in the middle of a name.
  return stringify([header, ...records], { escape_formulas: true, quoted_match: ';' });
}
