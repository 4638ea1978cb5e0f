// The detectors' view over remembered samples. It is the cluster's own kind of windows, with a horizon of weeks.
import type { Series, View } from '../detector/view';
import type { NormalTraffic } from '../normal/normal-traffic';
import { packAuditId } from '../requests/audit-id';
import { Column, ROW_WORDS, Stage } from '../requests/block';
import { seriesFromId } from '../requests/stored-series';
import { SeriesTable } from '../series/series-table';
import { splitSeries, SplitSeries } from '../series/split-series';
import { DAY, MINUTE, minuteOf } from '../time';
import { History } from '../windows/history';
import { microsInto } from '../windows/timed-lists';
import type { Samples } from './thread';

/** Longer than any period that a thread can have. */
const LONGEST_PAUSE = 150 * MINUTE;
/** Longer than any sample is kept. */
const HORIZON_MINUTES = (1000 * DAY) / MINUTE;

export class LongWindows {
  private readonly table = new SeriesTable();
  private readonly history: History;
  private readonly row = new Int32Array(ROW_WORDS);

  constructor(
    private readonly present: View,
    normal: NormalTraffic,
  ) {
    this.history = new History(HORIZON_MINUTES, this.table, () => normal);
    this.history.beginMinute(minuteOf(present.now) - 1);
  }

  /** Returns the series that the samples belong to. One that is added twice counts once. */
  add(from: Samples): Series[] {
    const { table, history, row } = this;
    const { caller, call, namespace } = splitSeries(seriesFromId(from.series));
    const numbers = new Map<string, number>();
    for (const [, , name] of from.samples)
      if (!numbers.has(name))
        numbers.set(name, table.numberOf(new SplitSeries(caller, call, namespace, name)));
    history.beginAdding();
    row[Column.stage] = Stage.complete;
    packAuditId(from.auditId, row, 0);
    for (const [time, requests, name, version, resultVersion, digest] of from.samples) {
      const series = numbers.get(name)!;
      const minute = minuteOf(time);
      const micros = microsInto(minute, time);
      if (history.store.hasMinute(series, minute)) continue;
      row[Column.version] = version;
      row[Column.resultVersion] = resultVersion;
      row[Column.digest] = digest;
      history.add(series, row, 0, minute, micros, from.bytes, 0);
      history.store.addUnsampled(series, minute, micros, requests - 1);
      history.addToGroups(series, minute, micros, micros, requests);
    }
    return [...numbers.values()].map((series) => history.handles.of(series));
  }

  /** Call when all is added. No series has a request in this minute, and all else is as in the present. */
  view(): View {
    const { history } = this;
    const { changed } = history;
    history.endMinute();
    const { activitiesOn } = history.groups;
    return { ...this.present, clients: history.clients, activitiesOn, changed, longestPause: LONGEST_PAUSE };
  }
}
