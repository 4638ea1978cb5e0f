// The scanner computes the same hashes (assembly/hash.ts). They are stored in Kafka, so they never change.
// Text is absorbed 16 bytes at a time into four 32-bit lanes, which is one SIMD register there.

const SEEDS = [0x243f6a88, 0x13198a2e, 0x299f31d0, 0x082efa98];
const lanes = new Int32Array(4);
let scratch = Buffer.alloc(4096);

export function mix(left: number, right: number): number {
  let word = Math.imul(right, 0xcc9e2d51);
  word = Math.imul(left ^ word ^ (word >>> 15), 0x85ebca6b);
  return word ^ (word >>> 13);
}

function absorb(text: string): void {
  if (scratch.length < text.length * 3 + 16) scratch = Buffer.alloc(text.length * 3 + 16);
  const length = scratch.write(text);
  const padded = (length & ~15) + 16;
  for (let at = length; at < padded; at++) scratch[at] = 0;
  // The last byte is always padding. It holds the length, so that fields cannot run into each other.
  scratch[padded - 1] = length;
  for (let at = 0; at < padded; at += 4) {
    const lane = (at >> 2) & 3;
    lanes[lane] = mix(lanes[lane]!, scratch.readInt32LE(at));
  }
}

export function hashText(text: string): number {
  lanes.set(SEEDS);
  absorb(text);
  return (lanes[0]! + lanes[1]! + lanes[2]! + lanes[3]!) | 0;
}

/** 0 means unknown. */
export function hashVersion(version: string): number {
  return version === '' ? 0 : hashText(version) || 1;
}

export function hashRequestId(auditId: string, user: string, verb: string, path: string): [number, number] {
  lanes.set(SEEDS);
  for (const part of [auditId, user, verb, path]) absorb(part);
  const [a, b, c, d] = [lanes[0]!, lanes[1]!, lanes[2]!, lanes[3]!];
  return [mix(mix(mix(a, b), c), d), mix(mix(mix(d, c), b), a)];
}
