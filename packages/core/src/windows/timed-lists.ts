// Two kinds of list live in the pool, both oldest first: windows, one for each minute with requests, and samples,
// one for each recent request. Every entry begins with a time, and a window's is that of its first request.
import { MINUTE } from '../time';
import { lengthAt, type ListPool, startOf } from './list-pool';

export enum Entry {
  minute = 0,
  micros = 1,
  /** Of a window. */
  requests = 2,
  /** Of a sample. Only a write's has the last three. */
  duration = requests,
  version = 3,
  resultVersion = 4,
  digest = 5,
}
export const EntryWords = { window: 3, read: 3, write: 6 } as const;

/** A list with a window for every minute has room for this many more, so that old ones go in batches. */
export const SPARE_WINDOWS = 6;

export function timeAt(page: Int32Array, at: number): number {
  return page[at + Entry.minute]! * MINUTE + page[at + Entry.micros]! / 1000;
}

export function microsInto(minute: number, time: number): number {
  return Math.round((time - minute * MINUTE) * 1000);
}

/** How many of the list's words are in entries from before `minute`. */
export function wordsBefore(pool: ListPool, list: number, entryWords: number, minute: number): number {
  const page = pool.pageOf(list);
  const start = startOf(list);
  const length = pool.lengthOf(list);
  let words = 0;
  while (words < length && page[start + words + Entry.minute]! < minute) words += entryWords;
  return words;
}

/** The room to give a list that keeps this many words: half as much again, and at least one entry. */
export function roomToGrow(keptWords: number, entryWords: number): number {
  return (Math.floor(keptWords / entryWords / 2) + 1) * entryWords;
}

/** Most requests belong in their list's newest window. Counts such, and says whether they did. */
function addToNewestWindow(
  pool: ListPool,
  list: number,
  minute: number,
  micros: number,
  requests: number,
): boolean {
  const page = pool.pageOf(list);
  const start = startOf(list);
  const at = start + lengthAt(page, start) - EntryWords.window;
  if (at < start || page[at + Entry.minute] !== minute || pool.isFrozen(list)) return false;
  if (micros < page[at + Entry.micros]!) page[at + Entry.micros] = micros;
  page[at + Entry.requests]! += requests;
  return true;
}

/** Adds requests of one minute, the first of them at `micros`. Returns the address of the windows. */
export function addToWindows(
  pool: ListPool,
  list: number,
  minute: number,
  micros: number,
  requests: number,
  oldestMinute: number,
): number {
  if (addToNewestWindow(pool, list, minute, micros, requests)) return list;
  const words = EntryWords.window;
  if (!pool.hasRoom(list, words)) {
    const expired = wordsBefore(pool, list, words, oldestMinute);
    const length = pool.lengthOf(list);
    const toFillHorizon = Math.max((minute - oldestMinute + SPARE_WINDOWS) * words - length, words);
    list = pool.reshape(list, expired, expired || Math.min(roomToGrow(length, words), toFillHorizon));
  }
  const page = pool.pageOf(list);
  const start = startOf(list);
  let at = start + pool.lengthOf(list) - words;
  while (at >= start && page[at + Entry.minute]! > minute) at -= words;
  if (at >= start && page[at + Entry.minute] === minute) {
    if (micros < page[at + Entry.micros]!) page[at + Entry.micros] = micros;
    page[at + Entry.requests]! += requests;
    return list;
  }
  at += words;
  pool.openGap(list, at, words);
  page[at + Entry.minute] = minute;
  page[at + Entry.micros] = micros;
  page[at + Entry.requests] = requests;
  return list;
}
