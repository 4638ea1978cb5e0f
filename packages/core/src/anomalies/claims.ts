import type { Activity, Client, Series, View } from '../detector/view';
import { gather } from '../features/lists';
import { rememberedByCall, rememberedBySeries } from '../features/remembered';
import { Trait } from '../requests/series-key';
import { isWriteVerb } from '../requests/identity';
import { addSorted } from './parties';

/** Traffic that an anomaly accounts for: for each subject or call, the namespaces. */
export type Claims = Record<string, string[]>;

/** The part of an anomaly that says which traffic is its own. */
export interface Claimant {
  /** By subject: one client's use of one resource. */
  claims: Claims;
  /** By call: the requests at fault, and those that they cause. */
  calls: Claims;
  effects: Claims;
}

const EVERY_NAMESPACE = '*';
const MOST_NAMESPACES = 20;
/** The namespace controller's sweep makes two calls for each resource. */
const MOST_ENTRIES = 300;
/** A loop reads what it writes, and meets missing objects, conflicts and throttling on its way. */
const ROUTINE_FAILURES = [404, 409, 429];

/** These are looked up for every series of every minute, so each is built once. */
const entriesOf = rememberedByCall(({ group, resource, client }) => {
  const subject = `${group}/${resource} ${client.id}`;
  return { subject, writes: `writes ${subject}` };
});

export const subjectOf = (activity: Activity) => entriesOf(activity).subject;

const resourceOf = (subject: string) => subject.slice(subject.indexOf('/') + 1, subject.indexOf(' '));

/** Failures with different causes are different calls. */
const failureOf = rememberedBySeries(({ activity, call }) => `${activity.id} ${call.code} ${call.refusal}`);
const callOf = (series: Series) => (series.outcome === 'success' ? series.activity.id : failureOf(series));

const writesOf = (activity: Activity) => entriesOf(activity).writes;
const isAcceptedWrite = ({ outcome, call }: Series) => outcome === 'success' && isWriteVerb(call.verb);

function add(claims: Claims, entry: string, { key }: Series): void {
  const namespaces = claims[entry];
  if (namespaces === undefined) {
    claims[entry] = [key.namespace];
    const entries = Object.keys(claims);
    if (entries.length > MOST_ENTRIES) delete claims[entries.sort().at(-1)!];
  } else if (!namespaces.includes(EVERY_NAMESPACE)) {
    if (addSorted(namespaces, key.namespace, MOST_NAMESPACES)) claims[entry] = [EVERY_NAMESPACE];
  }
}

function holds(claims: Claims, entry: string, series: Series): boolean {
  const namespaces = claims[entry];
  if (namespaces === undefined) return false;
  return namespaces.includes(series.namespace) || namespaces.includes(EVERY_NAMESPACE);
}

export function claimCall({ claims, calls }: Claimant, series: Series): void {
  add(claims, subjectOf(series.activity), series);
  add(calls, callOf(series), series);
  if (isAcceptedWrite(series)) add(calls, writesOf(series.activity), series);
}

export function claimEffects({ claims, effects }: Claimant, series: readonly Series[]): void {
  let last: Series | undefined;
  for (const one of series) {
    const isRepeat =
      last?.activity === one.activity &&
      last.key.namespace === one.key.namespace &&
      last.key.code === one.key.code;
    last = one;
    if (isRepeat) continue;
    add(claims, subjectOf(one.activity), one);
    add(effects, callOf(one), one);
  }
}

/** Whether it is about this client's use of this resource in this namespace, by any verb. */
export function concerns({ claims }: Claimant, series: Series): boolean {
  return holds(claims, subjectOf(series.activity), series);
}

/** The activities, by any verb, of the clients and resources that it is about. */
export function activitiesOf({ claims }: Claimant, view: View): Activity[] {
  return gather(Object.keys(claims), (subject) =>
    view.activitiesOn(resourceOf(subject)).filter((activity) => subjectOf(activity) === subject),
  );
}

export function concernsClient({ claims }: Claimant, client: Client): boolean {
  return Object.keys(claims).some((subject) => subject.slice(subject.indexOf(' ') + 1) === client.id);
}

export function ownsCall({ calls }: Claimant, series: Series): boolean {
  return holds(calls, callOf(series), series);
}

export function causes({ effects }: Claimant, series: Series): boolean {
  return holds(effects, callOf(series), series);
}

function isByProduct({ call, outcome }: Series): boolean {
  if (outcome !== 'success') return ROUTINE_FAILURES.includes(call.code);
  return call.verb === 'get' || call.verb === 'list' || (call.traits & Trait.initialEvents) !== 0;
}

/** Its own calls, their effects, and what the same client does to the same resource along the way. */
export function explains(claimant: Claimant, series: Series): boolean {
  if (!concerns(claimant, series)) return false;
  if (isByProduct(series) || ownsCall(claimant, series) || causes(claimant, series)) return true;
  return isAcceptedWrite(series) && holds(claimant.calls, writesOf(series.activity), series);
}
