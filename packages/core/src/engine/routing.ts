import type { DetectorRank } from '../anomalies/precedence';
import type { ConfiguredDetector, Detector } from '../detector/detector';
import type { Activity } from '../detector/view';
import { rememberedByCall } from '../features/remembered';
import type { ActivityCounter } from '../windows/groups';
import { hasOneOutcome, hasSettled, mayHaveSettled, stretchStart } from './resting';

/** What a detector says of when it needs an activity, in one shape, as it is asked for each in every minute. */
interface Reader {
  readonly rank: number;
  readonly wakesFor: Detector['wakesFor'];
  readonly mayRest: boolean;
  readonly looksEvery: number;
}

/** The readers of a call, and the router that found them. */
const routeOf = rememberedByCall((): { router?: Router; readers: readonly Reader[] } => ({
  router: undefined,
  readers: [],
}));

function rankOf({ detector, options }: ConfiguredDetector, rank: number): DetectorRank {
  const about = detector.about?.(options);
  const neverMerges = about?.standsAlone ?? false;
  return { name: detector.name, rank, neverMerges, mergesIntoEarlier: about !== undefined && !neverMerges };
}

/** Knows the order of some detectors, and which read which calls. Clusters with the same ones share it. */
export class Router {
  private static latest: Router | undefined;
  readonly ranks: readonly DetectorRank[];
  readonly ranksByName: ReadonlyMap<string, DetectorRank>;
  private readonly readers: readonly Reader[];

  private constructor(private readonly detectors: readonly ConfiguredDetector[]) {
    this.ranks = detectors.map(rankOf);
    this.ranksByName = new Map(this.ranks.map((ranked) => [ranked.name, ranked]));
    this.readers = detectors.map(({ detector }, rank) => ({
      rank,
      wakesFor: detector.wakesFor?.bind(detector),
      mayRest: detector.isCounted === true,
      looksEvery: detector.looksEvery ?? 1,
    }));
  }

  static for(detectors: readonly ConfiguredDetector[]): Router {
    const { latest } = Router;
    const isSame =
      latest?.detectors.length === detectors.length &&
      latest.detectors.every((configured, rank) => configured === detectors[rank]);
    return isSame ? latest : (Router.latest = new Router(detectors));
  }

  /** For each detector that has `reads`, the activities that it should look at. */
  route(changed: readonly ActivityCounter[], now: number, allowsRest: boolean): Activity[][] {
    const due = this.readers.map((): Activity[] => []);
    const lookedSince = this.readers.map(({ looksEvery }) => stretchStart(now, looksEvery));
    for (const activity of changed) {
      const isSettled =
        allowsRest &&
        mayHaveSettled(activity.idleSince, now) &&
        hasOneOutcome(activity, now) &&
        activity.everyChanged(hasSettled, now);
      for (const { rank, wakesFor, mayRest, looksEvery } of this.readersOf(activity)) {
        if (mayRest && (isSettled || (allowsRest && activity.idleSince >= lookedSince[rank]!))) continue;
        // A detector that skips minutes is about what lasts, and nothing has lasted in its first minute.
        if (looksEvery > 1 && activity.isNew) continue;
        if (wakesFor?.(activity, now) !== false) due[rank]!.push(activity);
      }
    }
    return due;
  }

  private readersOf(activity: Activity): readonly Reader[] {
    const route = routeOf(activity);
    if (route.router !== this)
      route.readers = this.readers.filter(({ rank }) => this.detectors[rank]!.detector.reads?.(activity));
    route.router = this;
    return route.readers;
  }
}
