import { defineDetector, MINUTE, type Series, z } from 'loopwatch';

/** Finds a client that reads many different Secrets, one by one, in a short time. */
export default defineDetector({
  name: 'secret-sweep',
  options: z.strictObject({
    secrets: z.int().min(2).default(50),
    minutes: z.int().min(1).default(10),
  }),
  *detect(view, { secrets, minutes }) {
    const windowStart = view.now - minutes * MINUTE;
    const isRecentRead = (series: Series) => series.outcome === 'success' && series.lastSeen >= windowStart;

    // Only what had a request in this minute can have become wrong.
    for (const activity of view.changed) {
      if (activity.verb !== 'get' || activity.resource !== 'secrets') continue;
      const series = activity.series.filter(isRecentRead);
      const read = new Set(series.map(({ object }) => object)).size;
      if (read < secrets) continue;
      yield {
        key: activity.client.id,
        series,
        since: Math.max(windowStart, activity.runStart(minutes * MINUTE)),
        summary: `${activity.client.account} read ${read} different Secrets in ${minutes} min.`,
        remedy: 'Check that this client needs them all. If not, narrow its role and rotate what it read.',
      };
    }
  },
});
