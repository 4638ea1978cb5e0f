import {
  type Activity,
  type ApiObject,
  type Client,
  defineDetector,
  type Finding,
  MINUTE,
  type Series,
  type View,
  z,
} from '@loopwatch/core/plugin-api';
import { allActivities, isEvents, isReview, tookEffect } from './shapes/calls';
import { isBuiltIn, isCommandLineTool, isControlPlane, who } from './shapes/clients';
import { distinct, greatest, groupBy, least, median, sum } from './shapes/lists';
import { isOwnerLookup, repeatedlyMissing } from './shapes/lookups';
import { pauseFor } from './shapes/rewrites';
import { latestRun, mergedTimes, perMinute, type Rhythm, rhythmOf, sustainedLevel } from './shapes/rhythm';
import { sideEffectsOf } from './shapes/side-effects';
import { duration, listed, resourcesOf, roughly, targetOf } from './shapes/words';

const options = z.strictObject({
  minCycles: z.int().min(3).max(16).default(5).describe('How often one name must be created again.'),
  minMinutes: z.int().min(1).max(30).default(4).describe('How long that must last.'),
  runawayMinutes: z.int().min(2).max(30).default(15).describe('How long creation must outrun deletion.'),
  runawayObjects: z
    .int()
    .min(2)
    .default(60)
    .describe('How many objects that must leave behind in one namespace.'),
});
type Options = z.output<typeof options>;

/** Rollouts and pipelines recreate a name a few times for good reasons, so they must do it this much more. */
const BENEFIT_OF_DOUBT = 2;
/** A large Job or a scale-up makes hundreds of pods. */
const CONTROL_PLANE_RUNAWAY_FACTOR = 10;
const RAPID_PERIOD = 2 * MINUTE;
const LONGEST_PERIOD = 15 * MINUTE;
const MANY_OBJECTS = 10;
const CYCLES_OF_MANY = 3;
/** Creation has run away when less than this share of it is deleted. */
const DELETED_SHARE = 0.25;
/** Creates of these store nothing, or something that the server itself expires or manages. */
const NOT_KEPT =
  /^(bindings|ipaddresses|oauth(access|authorize)tokens|imagestream(imports|mappings)|processedtemplates)$/;

function makesObjects(activity: Activity): boolean {
  const mayCreate = activity.verb === 'create' || activity.verb === 'patch' || activity.verb === 'update';
  return (
    mayCreate &&
    activity.subresource === '' &&
    !isEvents(activity) &&
    !isReview(activity) &&
    !NOT_KEPT.test(activity.resource)
  );
}

/** An apply answers 201 when it creates. */
const creates = (series: Series) =>
  tookEffect(series) &&
  series.key.subresource === '' &&
  (series.key.verb === 'create' || series.key.code === 201);
const deletes = (series: Series) =>
  tookEffect(series) && (series.key.verb === 'delete' || series.key.subresource === 'eviction');

interface Cycle extends Rhythm {
  readonly object: ApiObject;
  readonly since: number;
  readonly cycles: number;
  readonly creations: readonly Series[];
  readonly deletions: readonly Series[];
}

/** A quick test that spares most names the full one. */
function isCreatedAgain(series: Series, now: number): boolean {
  return series.hasAtLeast(2) && creates(series) && series.countSince(now - 2 * LONGEST_PERIOD) >= 2;
}

function cycleOf(object: ApiObject, now: number, { minMinutes }: Options): Cycle | undefined {
  const creations = object.writes.filter(creates);
  const rhythm = rhythmOf(mergedTimes(creations, -Infinity));
  if (rhythm.rounds < CYCLES_OF_MANY) return undefined;
  const pause = pauseFor(rhythm.period);
  const { since, lastSeen, requests } = latestRun(creations, pause);
  if (requests < CYCLES_OF_MANY || lastSeen - since < minMinutes * MINUTE || now - lastSeen > pause)
    return undefined;
  const deletions = object.writes.filter((series) => deletes(series) && series.lastSeen >= since);
  // An aggregated API may answer a create without storing anything.
  if (deletions.length === 0 && creations.some(({ key }) => key.code !== 201)) return undefined;
  return { ...rhythm, object, since, cycles: requests, creations, deletions };
}

/** The garbage collector and the built-in controllers only do as they are told, unless nobody else is involved. */
function culpritsOf({ creations, deletions }: Cycle): Series[] {
  const all = [...creations, ...deletions];
  const outsiders = all.filter(({ activity }) => !isBuiltIn(activity.client));
  return outsiders.length > 0 ? outsiders : all;
}

function churning(cycles: readonly Cycle[], { minCycles }: Options): readonly Cycle[] {
  const clients = culpritsOf(cycles[0]!).map(({ activity }) => activity.client);
  const isOrdinary = clients.every((client) => isBuiltIn(client) || isCommandLineTool(client));
  if (!isOrdinary && cycles.length >= MANY_OBJECTS) return cycles;
  const needed = isOrdinary ? minCycles * BENEFIT_OF_DOUBT : minCycles;
  return cycles.filter((cycle) => cycle.cycles >= needed && (cycle.isSteady || cycle.period < RAPID_PERIOD));
}

function describeCycles(key: string, cycles: readonly Cycle[], view: View): Finding {
  const series = cycles.flatMap(culpritsOf);
  const since = least(cycles, (cycle) => cycle.since);
  const period = median(cycles.map((cycle) => cycle.period));
  const namesOf = (some: readonly Series[]) => distinct(some.map(({ activity }) => who(activity.client)));
  const creators = namesOf(cycles.flatMap((cycle) => cycle.creations));
  const deleters = namesOf(cycles.flatMap((cycle) => cycle.deletions));
  const objects = cycles.map((cycle) => cycle.object);
  const isOneParty = deleters.every((name) => creators.includes(name));
  const target = targetOf(cycles.flatMap((cycle) => cycle.creations));
  const collectors = new Set(
    cycles.flatMap((cycle) => cycle.deletions).map(({ activity }) => activity.client),
  );
  const isCollectorsLookup = (one: Series) => isOwnerLookup(one) && collectors.has(one.activity.client);
  const missingOwners = isOneParty ? [] : repeatedlyMissing(view, isCollectorsLookup);
  const isAllBuiltIn = series.every(({ activity }) => isBuiltIn(activity.client));
  return {
    key: `cycle ${key}`,
    kind: 'recreation',
    series,
    since,
    period,
    longestGap: greatest(cycles, (cycle) => cycle.longestGap),
    sideEffects: sideEffectsOf(view, objects, series),
    yieldsTo: isAllBuiltIn ? ['write-fight', 'churn'] : ['admission-bypass'],
    summary: isOneParty
      ? `${listed(creators)} creates and deletes ${target} every ${duration(period)}.`
      : `${listed(creators)} creates ${target} every ${duration(period)}, and ${listed(deleters)} deletes it again.`,
    remedy: isOneParty
      ? 'The controller never recognises what it made. Check how it compares the live object with the wanted one, and have it update in place.'
      : 'Find why the object is removed. If the garbage collector does it, its owner reference is stale or crosses namespaces; if another controller prunes it, exclude it there.',
    evidence: {
      createdBy: creators.slice(0, 10),
      deletedBy: deleters.slice(0, 10),
      ...(missingOwners.length > 0 && { missingOwners }),
    },
  };
}

/** The series of this activity, in the namespaces where what it creates is piling up. */
function runawayIn(activity: Activity, view: View, options: Options): Series[] {
  const factor = isControlPlane(activity.client) ? CONTROL_PLANE_RUNAWAY_FACTOR : 1;
  const minutes = options.runawayMinutes * Math.min(factor, BENEFIT_OF_DOUBT);
  const from = view.now - minutes * MINUTE;
  const needed = options.runawayObjects * factor;
  if (activity.countSince(from) < needed || activity.activeMinutesSince(from) < minutes * 0.8) return [];
  const recent = activity.series.filter((series) => series.lastSeen >= from && creates(series));
  if (sum(recent, (series) => series.countSince(from)) < needed) return [];

  const removals = allActivities(view)
    .filter(
      ({ group, resource, verb }) =>
        group === activity.group && resource === activity.resource && verb.startsWith('delete'),
    )
    .flatMap((other) => other.series.filter((series) => series.lastSeen >= from && tookEffect(series)));
  const placeOf = ({ key }: Series) => (key.resource === 'namespaces' ? '' : key.namespace);
  const removalsByPlace = groupBy(removals, placeOf);
  return [...groupBy(recent, placeOf)].flatMap(([place, made]) => {
    const removed = removalsByPlace.get(place) ?? [];
    const created = sum(made, (series) => series.countSince(from));
    const deleted = sum(removed, (series) =>
      series.key.verb === 'delete' ? series.countSince(from) : Infinity,
    );
    const hasNewNames = made.length * 2 > created || made.some(({ object }) => object === null);
    const isPilingUp = created - deleted >= needed && deleted < created * DELETED_SHARE;
    return hasNewNames && isPilingUp && sustainedLevel(perMinute(made, view.now, minutes)) > 0 ? made : [];
  });
}

function describeRunaway(
  client: Client,
  latest: readonly Series[],
  view: View,
  { runawayMinutes }: Options,
): Finding {
  const places = new Set(latest.map(({ key }) => key.namespace));
  const series = [...new Set(latest.map(({ activity }) => activity))]
    .flatMap((activity) => activity.series)
    .filter((one) => creates(one) && places.has(one.key.namespace));
  const { since, requests } = latestRun(series, RAPID_PERIOD);
  const rate = median(perMinute(latest, view.now, runawayMinutes));
  const where = places.has('') ? '' : ` in ${listed(places)}`;
  return {
    key: `runaway ${client.id}`,
    kind: 'runaway',
    series: series.filter((one) => one.lastSeen >= since),
    since,
    objects: requests,
    period: MINUTE / Math.max(rate, 1),
    yieldsTo: ['write-fight'],
    summary: `${who(client)} creates ${roughly(rate)} ${resourcesOf(latest)} a minute${where} under ever-new names, and few are deleted.`,
    remedy:
      'Stop the client before etcd fills: scale it down, or set an object-count quota. Then find why it does not see what it has made, often two owners of one target or a wrong selector, and delete the surplus.',
    evidence: { createdPerMinute: roughly(rate) },
  };
}

export const churn = defineDetector({
  name: 'churn',
  options,
  *detect(view, options) {
    const creating = view.changed.filter(
      (activity) => makesObjects(activity) && activity.changed.some(creates),
    );
    const judged = new Map<ApiObject, Cycle | undefined>();
    const judge = (series: Series): Cycle | undefined => {
      const { object } = series;
      if (object === null || !isCreatedAgain(series, view.now)) return undefined;
      if (!judged.has(object)) judged.set(object, cycleOf(object, view.now, options));
      return judged.get(object);
    };
    for (const activity of creating) if (activity.changed.some(judge)) activity.series.forEach(judge);

    const cycles = [...judged.values()].filter((cycle) => cycle !== undefined);
    const partiesOf = (cycle: Cycle) =>
      distinct(culpritsOf(cycle).map(({ activity }) => activity.client.id)).join(' + ');
    const findings = [...groupBy(cycles, partiesOf)].flatMap(([key, same]) => {
      const found = churning(same, options);
      return found.length > 0 ? [describeCycles(key, found, view)] : [];
    });
    // What the built-in controllers recreate may be the side effect of another's churn, so that goes first.
    const mayBeSideEffect = (finding: Finding) => Number(finding.yieldsTo!.includes('churn'));
    yield* findings.sort((a, b) => mayBeSideEffect(a) - mayBeSideEffect(b));

    const runaway = creating.flatMap((activity) => runawayIn(activity, view, options));
    for (const [client, series] of groupBy(runaway, ({ activity }) => activity.client)) {
      yield describeRunaway(client, series, view, options);
    }
  },
});
