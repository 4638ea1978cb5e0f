import { partitionKey, type TopicPartition } from './partitions';

/** Shares partitions evenly, and leaves as many as it can with the member that holds their state. */
export function assignSticky(
  partitions: readonly TopicPartition[],
  held: ReadonlyMap<string, readonly string[]>,
): Map<string, TopicPartition[]> {
  const free = new Map(partitions.map((partition) => [partitionKey(partition), partition]));
  const mostHeldFirst = [...held].sort(([, a], [, b]) => b.length - a.length);
  const members = mostHeldFirst.map(([id, keys], rank) => {
    const share = Math.floor(partitions.length / held.size) + (rank < partitions.length % held.size ? 1 : 0);
    const kept = keys.flatMap((key) => free.get(key) ?? []).slice(0, share);
    for (const partition of kept) free.delete(partitionKey(partition));
    return { id, share, assigned: kept };
  });
  // Dealt in turn, so that the partitions of one busy topic do not all go to one member.
  for (const partition of free.values()) {
    const emptiest = members.reduce((best, member) =>
      member.share - member.assigned.length > best.share - best.assigned.length ? member : best,
    );
    emptiest.assigned.push(partition);
  }
  return new Map(members.map(({ id, assigned }) => [id, assigned]));
}
