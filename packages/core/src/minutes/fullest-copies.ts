import { Column, ROW_WORDS, STAGE_MASK } from '../requests/block';
import { isLongCallEnd, receivedTime, shortId } from '../requests/row';
import { Trait } from '../requests/series-key';
import { scratchWords } from '../series/scratch';
import type { MinuteTable } from './minute-table';
import { isSameTime, reusedIds } from './reused-ids';
import { inTimeOrder } from './time-order';

const EMPTY = -1;
/** Spreads round numbers over the slots. */
const GOLDEN_RATIO = 0x9e3779b9;

/** One row for each request of a minute. */
export interface FullestCopies {
  /** Row offsets in (time, id) order. */
  readonly calls: Int32Array;
  /** The ends of long calls, likewise. Their starts are in earlier minutes. */
  readonly ends: Int32Array;
  /** By row number: the audit bytes of all the stages of the request that this row stands for. */
  readonly bytes: Int32Array;
  /** Ids that stand for several requests, which only their times tell apart. */
  readonly reused: ReadonlySet<number> | undefined;
}

/** Picks, among the stages and duplicates of each request, the event that tells most. */
export function fullestCopies(table: MinuteTable, reused?: ReadonlySet<number>): FullestCopies {
  const { rows, end } = table;
  const rowCount = end / ROW_WORDS;
  const slotMask = 2 ** Math.ceil(Math.log2(rowCount * 2)) - 1;
  const slots = scratchWords(slotMask + 1).fill(EMPTY);
  const bytes = scratchWords(rowCount);
  // For the row that stands for each request, and 0 for the others.
  const stagesSeen = scratchWords(rowCount);
  const contested = new Set<number>();

  for (let row = 0; row < end; row += ROW_WORDS) {
    const isReused = reused?.has(shortId(rows, row)) ?? false;
    const timeHash = isReused ? Math.imul(rows[row + Column.micros]!, GOLDEN_RATIO) >>> 8 : 0;
    let slot = (rows[row + Column.idLow]! + timeHash) & slotMask;
    while (slots[slot] !== EMPTY && !isSameRequest(rows, slots[slot]!, row, isReused))
      slot = (slot + 1) & slotMask;

    const rival = slots[slot]!;
    if (rival !== EMPTY && !isSameTime(rows, rival, row)) contested.add(shortId(rows, row));
    const stage = 1 << (rows[row + Column.stage]! & STAGE_MASK);
    const stagesBefore = rival === EMPTY ? 0 : stagesSeen[rival / ROW_WORDS]!;
    const winner = rival === EMPTY || isFuller(table, row, rival) ? row : rival;
    let total = rival === EMPTY ? 0 : bytes[rival / ROW_WORDS]!;
    if ((stagesBefore & stage) === 0) total += rows[row + Column.bytes]!;
    else if (winner === row) total += rows[row + Column.bytes]! - rows[rival + Column.bytes]!;

    if (rival !== EMPTY) stagesSeen[rival / ROW_WORDS] = 0;
    slots[slot] = winner;
    bytes[winner / ROW_WORDS] = total;
    stagesSeen[winner / ROW_WORDS] = stagesBefore | stage;
  }
  const found = reused === undefined && contested.size > 0 ? reusedIds(table, contested) : undefined;
  if (found?.size) return fullestCopies(table, found);
  const { calls, ends } = callsAndEnds(rows, stagesSeen, slots);
  return { calls, ends, bytes, reused };
}

function isSameRequest(rows: Int32Array, a: number, b: number, isReused: boolean): boolean {
  return (
    (!isReused || isSameTime(rows, a, b)) &&
    rows[a + Column.idLow] === rows[b + Column.idLow] &&
    rows[a + Column.idHigh] === rows[b + Column.idHigh] &&
    isLongCallEnd(rows, a) === isLongCallEnd(rows, b)
  );
}

function fullness(table: MinuteTable, row: number): number {
  const series = table.seriesAt(row);
  const { traits } = table.series.callOf(series).key;
  const hasName = table.series.hasName(series);
  const stage = table.rows[row + Column.stage]! & STAGE_MASK;
  const hasVersion = table.rows[row + Column.version] !== 0;
  return stage * 8 + (traits & Trait.body ? 4 : 0) + (hasName ? 2 : 0) + (hasVersion ? 1 : 0);
}

/** Ties are broken by content, so that the order of arrival never shows. */
function isFuller(table: MinuteTable, row: number, rival: number): boolean {
  const lead =
    fullness(table, row) - fullness(table, rival) ||
    receivedTime(table.rows, rival) - receivedTime(table.rows, row);
  if (lead !== 0 || table.seriesAt(row) === table.seriesAt(rival)) return lead > 0;
  return table.series.splitOf(table.seriesAt(row)).id < table.series.splitOf(table.seriesAt(rival)).id;
}

function callsAndEnds(rows: Int32Array, isWinner: Int32Array, slots: Int32Array) {
  // The slots have served. Calls fill them from the front, and ends from the back.
  let calls = 0;
  let firstEnd = slots.length;
  for (let index = 0; index < isWinner.length; index++) {
    if (isWinner[index] === 0) continue;
    const row = index * ROW_WORDS;
    slots[isLongCallEnd(rows, row) ? --firstEnd : calls++] = row;
  }
  return {
    calls: inTimeOrder(rows, slots.subarray(0, calls)),
    ends: inTimeOrder(rows, slots.subarray(firstEnd)),
  };
}
