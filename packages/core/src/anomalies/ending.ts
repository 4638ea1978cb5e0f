import type { View } from '../detector/view';
import { gather } from '../features/lists';
import { DAY } from '../time';
import { activitiesOf, ownsCall } from './claims';
import type { AnomalyRecord } from './record';

/** Why the silence of an anomaly, now `quiet` long, does not show that it has ended. Undefined if it does. */
export function doubtOfEnd(record: AnomalyRecord, quiet: number, view: View): string | undefined {
  return view.witness.doubtOf({
    id: `${record.detector} ${record.key}`,
    series: gather(activitiesOf(record, view), ({ series }) => series.filter((one) => ownsCall(record, one))),
    users: record.parties.users,
    since: record.lastSeen,
    needed: quiet,
    period: record.period ?? quiet / 4,
    pace: record.cost.requestsPerDay / DAY || Infinity,
  });
}
