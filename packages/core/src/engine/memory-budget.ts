import type { ClusterEngine } from './cluster-engine';
import { budgetBytes, type EngineSettings } from './settings';

/** Shedding goes a little below the budget, so that it is not needed again at once. */
const LOW_WATER = 0.85;

/**
 * Keeps engines within one budget. The largest gives way first, so that one cluster's flood
 * costs no other cluster its detail. Returns the engines that had to.
 */
export function keepBudget(
  engines: Iterable<ClusterEngine>,
  settings: EngineSettings,
  { sealEarly = true, reservedBytes = 0 } = {},
): Set<ClusterEngine> {
  const budget = budgetBytes(settings) - reservedBytes;
  const sizes = new Map([...engines].map((engine) => [engine, engine.bytes]));
  const shed = new Set<ClusterEngine>();
  let total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  if (total <= budget) return shed;

  while (total > budget * LOW_WATER && sizes.size > 0) {
    const [engine, before] = [...sizes].reduce((largest, entry) => (entry[1] > largest[1] ? entry : largest));
    if (engine.shed({ sealEarly })) {
      shed.add(engine);
      sizes.set(engine, engine.bytes);
      total += engine.bytes - before;
    } else {
      sizes.delete(engine);
    }
  }
  return shed;
}
