import type { Activity, Client, Series, View } from '../detector/view';
import { isBuiltIn } from '../features/callers';
import { isEvents, isReview, tookEffect } from '../features/calls';
import { mayRemove, NAMESPACES, writersOf } from '../features/life-cycle';
import { requestsSince } from '../features/pace';
import { isWriteVerb } from '../requests/identity';
import { MINUTE } from '../time';

/** The ways in which requests make progress. docs/detectors.md explains each. */
export const PROGRESS_REASONS = [
  'new-object',
  'clean-up',
  'change-by-tool',
  'answer-to-change',
  'workload-upkeep',
  'namespace-upkeep',
] as const;
type Reason = (typeof PROGRESS_REASONS)[number];

/** A write is a change, and no habit, if it comes in no more minutes than this within the window. */
const CHANGE = { minutes: 3, within: 15 * MINUTE };
/** A call that comes in this many minutes of that window is no burst, even if its objects are always new. */
const RELENTLESS_MINUTES = 6;
/** Objects are being cleaned up while deletions reach this share of creations. */
const DELETED_SHARE = 0.25;
/** How soon, and with how many requests a minute on one object, a client answers a change. */
const ANSWER = { within: 3 * MINUTE, perMinute: 15 };
/** The most that Kubernetes' own controllers ask about one object of a changing workload in a minute. */
const UPKEEP_PER_MINUTE = 60;
/** An uninstall clears a namespace or two. */
const FEW_NAMESPACES = 3;

const creates = ({ verb, subresource }: Activity) => verb === 'create' && subresource === '';
const isFirstTime = (series: Series) => tookEffect(series) && !series.hasAtLeast(CHANGE.minutes + 1);

/** Judges whether one minute's requests make progress: they are a change, or answer one in proportion to it. */
export class Progress {
  private workersByNamespace: Map<string, Set<Client>> | undefined;
  private changedNamespaces: Set<string> | undefined;
  /** An activity's series are asked about in a row, and share this test. */
  private tested: Activity | undefined;
  private isChange: ((series: Series) => boolean) | undefined;

  constructor(private readonly view: View) {}

  /** How a series makes progress, if it does. A failure never does. */
  reasonOf(series: Series): Reason | undefined {
    if (series.outcome !== 'success') return undefined;
    const { activity } = series;
    if (activity !== this.tested) this.isChange = this.changeTestFor((this.tested = activity));
    if (this.isChange?.(series))
      return creates(activity) ? 'new-object' : mayRemove(activity) ? 'clean-up' : 'change-by-tool';
    if (activity.client.class === 'control-plane' && this.servesNamespace(series)) return 'namespace-upkeep';
    if (isBuiltIn(activity.client) && !creates(activity) && this.servesWorkload(series))
      return 'workload-upkeep';
    return this.answersChange(series) ? 'answer-to-change' : undefined;
  }

  /** Undefined where the activity only reads, or has gone on for too long to be making changes. */
  private changeTestFor(activity: Activity): ((series: Series) => boolean) | undefined {
    const mayChange =
      creates(activity) ||
      mayRemove(activity) ||
      (activity.client.class === 'tool' && isWriteVerb(activity.verb));
    if (!mayChange || isReview(activity) || isEvents(activity)) return undefined;
    const from = this.view.now - CHANGE.within;
    const isBurst = activity.activeMinutesSince(from) < RELENTLESS_MINUTES;
    const othersOfKind = () => writersOf(this.view, activity);

    if (creates(activity)) {
      const isCleanedUp = () =>
        requestsSince(othersOfKind().filter(mayRemove), from) >= activity.countSince(from) * DELETED_SHARE;
      if (!isBurst && !isCleanedUp()) return undefined;
      // The log does not show a generated name.
      return (series) => isFirstTime(series) || (tookEffect(series) && series.key.name === '');
    }
    if (mayRemove(activity)) {
      const isProgress = isBurst
        ? new Set(activity.changed.map(({ namespace }) => namespace)).size <= FEW_NAMESPACES
        : othersOfKind().some((other) => creates(other) && other.client === activity.client);
      return isProgress ? isFirstTime : undefined;
    }
    return isFirstTime;
  }

  /** Kubernetes' own controllers do as they are told, wherever others are making or removing objects. */
  private servesWorkload(series: Series): boolean {
    if (series.activity.verb === 'deletecollection') return false;
    if (series.requestsInMinute > UPKEEP_PER_MINUTE && series.key.name !== '') return false;
    const workers = (this.workersByNamespace ??= this.findWorkers()).get(series.namespace);
    return workers !== undefined && (workers.size > 1 || !workers.has(series.activity.client));
  }

  /** The control plane fills a new namespace, and sweeps a deleted one, for a few minutes. */
  private servesNamespace(series: Series): boolean {
    if (this.changedNamespaces === undefined) {
      const from = this.view.now - ANSWER.within;
      // A client that keeps deleting a namespace which never goes sets nothing new in motion.
      const isFresh = (write: Series) =>
        write.lastSeen >= from && tookEffect(write) && write.countSince(from) <= 2;
      const changes = writersOf(this.view, NAMESPACES)
        .filter((activity) => activity.lastSeen >= from && (creates(activity) || mayRemove(activity)))
        .flatMap((activity) => activity.series.filter(isFresh));
      this.changedNamespaces = new Set(changes.map(({ key }) => key.name).filter((name) => name !== ''));
    }
    return this.changedNamespaces.size > 0 && this.changedNamespaces.has(series.namespace);
  }

  /** Its object was lately made, or changed by another client, in a write that is not itself a habit. */
  private answersChange(series: Series): boolean {
    const { now } = this.view;
    if (series.requestsInMinute > ANSWER.perMinute) return false;
    const isChange = (write: Series) =>
      write !== series &&
      (write.activity.client !== series.activity.client || creates(write.activity)) &&
      write.lastSeen >= now - ANSWER.within &&
      tookEffect(write) &&
      write.activeMinutesSince(now - CHANGE.within) <= CHANGE.minutes;
    return series.writes.some(isChange);
  }

  private findWorkers(): Map<string, Set<Client>> {
    const workers = new Map<string, Set<Client>>();
    for (const activity of this.view.changed) {
      const changesPods = activity.resource === 'pods' && isWriteVerb(activity.verb);
      const makesObjects = (creates(activity) || mayRemove(activity)) && !isEvents(activity);
      if (!(changesPods || makesObjects) || isReview(activity)) continue;
      for (const series of activity.changed) {
        if (!tookEffect(series)) continue;
        const { namespace } = series;
        workers.set(namespace, (workers.get(namespace) ?? new Set<Client>()).add(activity.client));
      }
    }
    return workers;
  }
}
