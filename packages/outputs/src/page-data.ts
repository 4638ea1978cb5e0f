import type { Report, ReportedCluster } from '@loopwatch/fleet';

/** What the page's script finds in the element with the id `data`. */
export interface PageData extends Omit<Report, 'clusters'> {
  readonly clusters: readonly Omit<ReportedCluster, 'clients' | 'totals'>[];
  /** The page is served by a worker, and keeps itself up to date. */
  readonly live: boolean;
}
