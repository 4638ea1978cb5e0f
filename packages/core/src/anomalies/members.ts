import type { Series } from '../detector/view';
import { familyOf } from '../features/names';
import { remembered, rememberedByCall, rememberedBySeries } from '../features/remembered';

/** Beyond this many, an anomaly has every request of its calls. */
const MOST_MEMBERS = 500;
/** A series with requests in fewer minutes may have a name that is new in each round. */
const LASTING_NAME = 3;

/** Which requests an open anomaly goes on counting, until its rule judges it again. It is stored in checkpoints. */
export interface Members {
  /** Each stands for one caller's call on one name or one family of names, or for a whole call. */
  readonly hashes: readonly number[];
  /** When each of its activities last had a request that counted, by id. */
  readonly lastSeen: Record<string, number>;
  /** The rules, and the ids of the clients, to look at when it is judged again. */
  readonly rules: readonly number[];
  readonly clients: readonly string[];
  readonly judgedAt: number;
  /** Whether a more specific anomaly explained its requests then. */
  readonly isClaimed: boolean;
}

/** FNV-1a, cut to the 30 bits that V8 keeps unboxed. */
function hashOf(text: string, seed: number): number {
  let hash = Math.imul(seed ^ text.length, 0x01000193);
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 30)) & 0x3fffffff;
}

const hashOfActivity = rememberedByCall(({ id }) => hashOf(id, 0x811c9dc5));

function callHash({ activity, call }: Series): number {
  return hashOf(call.refusal, Math.imul(hashOfActivity(activity) ^ call.code, 0x01000193) ^ call.traits);
}

const hashesOf = rememberedBySeries((series) => {
  const { user, pod, address, namespace, name } = series.key;
  const place = hashOf(namespace, hashOf(pod || address, hashOf(user, callHash(series))));
  return { name: hashOf(name, place), family: hashOf(familyOf(name), ~place) };
});

export function hashesFor(series: readonly Series[]): number[] {
  const hashes = new Set<number>();
  for (const one of series) {
    const { name, family } = hashesOf(one);
    hashes.add(one.activeMinutesSince(-Infinity) >= LASTING_NAME ? name : family);
    if (hashes.size > MOST_MEMBERS) break;
  }
  const all = hashes.size > MOST_MEMBERS ? new Set(series.map(callHash)) : hashes;
  return [...all].sort((a, b) => a - b).slice(0, MOST_MEMBERS);
}

const setOf = remembered(({ hashes }: Members) => new Set(hashes));

export function isMember(series: Series, members: Members): boolean {
  const hashes = setOf(members);
  if (hashes.has(callHash(series))) return true;
  const { name, family } = hashesOf(series);
  return hashes.has(name) || hashes.has(family);
}
