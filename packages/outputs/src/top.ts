import { stringify } from 'csv-stringify/sync';
import { getBorderCharacters, table } from 'table';
import { printable } from './wording/printable';
import { bytes, count, whole } from './wording/quantities';

export interface TopRow {
  /** One value for each field of `by`. */
  readonly key: readonly string[];
  readonly requests: number;
  readonly requestsPerMinute: number;
  readonly errors: number;
  readonly auditBytes: number;
  /** Null where no request of the row has a duration. */
  readonly latencyMs: { readonly p50: number; readonly p99: number; readonly max: number } | null;
}

export interface TopTable {
  readonly by: readonly string[];
  readonly rows: readonly TopRow[];
  /** Of everything that passed the filters, shown or not. */
  readonly total: { readonly requests: number; readonly groups: number };
}

function decimal(value: number | undefined): string {
  if (value === undefined) return '-';
  return value >= 100 ? whole(value) : value.toFixed(value > 0 && value < 0.1 ? 2 : 1);
}

/** The figures come first, so that long names push nothing out of line. Names are never cut. */
export function renderTopText({ by, rows, total }: TopTable): string {
  if (rows.length === 0)
    return 'No request matches. A pattern must match the whole value; `*` matches any text.\n';
  const figures = ['REQUESTS', 'PER MIN', 'ERRORS', 'LOGGED', 'P50 MS', 'P99 MS'];
  const cells = rows.map(({ key, requests, requestsPerMinute, errors, auditBytes, latencyMs }) => [
    whole(requests),
    decimal(requestsPerMinute),
    whole(errors),
    bytes(auditBytes),
    decimal(latencyMs?.p50),
    decimal(latencyMs?.p99),
    ...key.map((value) => printable(value) || '-'),
  ]);
  const text = table([[...figures, ...by.map((field) => field.toUpperCase())], ...cells], {
    border: getBorderCharacters('void'),
    columnDefault: { paddingLeft: 0, paddingRight: 2 },
    columns: figures.map(() => ({ alignment: 'right' })),
    drawHorizontalLine: () => false,
  });
  const shown = `${whole(rows.length)} of ${count(total.groups, 'group')}, ${count(total.requests, 'request')} in all`;
  return `${text
    .split('\n')
    .map((line) => line.trimEnd())
    .join('\n')}\n${shown}\n`;
}

export function renderTopCsv({ by, rows }: TopTable): string {
  const records = rows.map(({ key, requests, requestsPerMinute, errors, auditBytes, latencyMs }) => [
    ...key.map(printable),
    requests,
    requestsPerMinute,
    errors,
    auditBytes,
    latencyMs?.p50,
    latencyMs?.p99,
    latencyMs?.max,
  ]);
  const header = [...by, 'requests', 'requestsPerMinute', 'errors', 'auditBytes', 'p50Ms', 'p99Ms', 'maxMs'];
  // In some locales a spreadsheet splits at semicolons, which would start a cell in the middle of a name.
  return stringify([header, ...records], { escape_formulas: true, quoted_match: ';' });
}
