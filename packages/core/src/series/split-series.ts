// A series is a caller, a call, a namespace and a name. Callers and calls are few, so each is made once and shared.
import type { Outcome } from '../report';
import { accountOf, isWriteVerb, outcomeOf, productOf } from '../requests/identity';
import { type NamedSeries, nameSeries, seriesKey, type SeriesKey } from '../requests/series-key';
import { seriesFromId } from '../requests/stored-series';
import { hashText } from './hash';

const MOST_SHARED_CALLERS = 50_000;
const MOST_SHARED_CALLS = 20_000;

type CallerFields = Pick<SeriesKey, 'user' | 'impersonated' | 'pod' | 'address'>;

export interface SeriesPart {
  /** Text that identifies it. It may be stored. */
  readonly id: string;
  readonly hash: number;
  /** The cluster whose budget pays for it: the first that used it. */
  paidBy: number | undefined;
  /** The table that numbered it last, and that number. */
  numberedBy: number;
  number: number;
}

/** One copy of a program: a pod, a node or a person. */
export interface Caller extends SeriesPart, CallerFields {}

/** What a client asked for and how that ended, on whichever object. */
export interface Call extends SeriesPart {
  /** Its `user` is the account. The other fields of a caller are empty, as are the namespace and the name. */
  readonly key: SeriesKey;
  readonly clientId: string;
  readonly activityId: string;
  readonly outcome: Outcome;
  readonly isWrite: boolean;
  /** Its code is 400 or more. */
  readonly hasFailed: boolean;
}

let tablesMade = 0;

/** A table marks what it has numbered with this, in `numberedBy`, which saves it a search. */
export const newTableId = (): number => tablesMade++;

const callers = new Map<string, Caller>();
const calls = new Map<string, Call>();

function share<Part extends SeriesPart>(parts: Map<string, Part>, most: number, part: Part): Part {
  if (parts.size >= most) parts.clear();
  parts.set(part.id, part);
  return part;
}

export function callerFromId(id: string): Caller {
  const known = callers.get(id);
  if (known) return known;
  const [user, impersonated, pod, address] = JSON.parse(id) as [string, string, string, string];
  const caller = {
    id,
    hash: hashText(id),
    paidBy: undefined,
    numberedBy: -1,
    number: 0,
    user,
    impersonated,
    pod,
    address,
  };
  return share(callers, MOST_SHARED_CALLERS, caller);
}

export function callFromId(id: string): Call {
  const known = calls.get(id);
  if (known) return known;
  const { key } = seriesFromId(id);
  const clientId = `${key.user} ${productOf(key.agent)}`;
  return share(calls, MOST_SHARED_CALLS, {
    id,
    hash: hashText(id),
    paidBy: undefined,
    numberedBy: -1,
    number: 0,
    key,
    clientId,
    activityId: `${clientId} ${key.verb} ${key.group}/${key.resource}/${key.subresource}`,
    outcome: outcomeOf(key),
    isWrite: isWriteVerb(key.verb),
    hasFailed: key.code >= 400,
  });
}

export function callerOfKey({ user, impersonated, pod, address }: CallerFields): Caller {
  return callerFromId(JSON.stringify([user, impersonated, pod, address]));
}

/** Stands for all the copies of the program that makes this call. */
export function accountCaller(call: Call): Caller {
  return callerOfKey(call.key);
}

export function callOfKey(key: SeriesKey): Call {
  const account = { user: accountOf(key.user), impersonated: '', pod: '', address: '' };
  return callFromId(nameSeries(joinKey(account, key, '', '')).id);
}

export function joinKey(caller: CallerFields, call: SeriesKey, namespace: string, name: string): SeriesKey {
  const key: { -readonly [Field in keyof SeriesKey]: SeriesKey[Field] } = seriesKey(call, name);
  key.user = caller.user;
  key.impersonated = caller.impersonated;
  key.pod = caller.pod;
  key.address = caller.address;
  key.namespace = namespace;
  return key;
}

/** The form in which the engine takes a series fastest. Its whole key and id are made only if someone asks. */
export class SplitSeries implements NamedSeries {
  /** The table that numbered it last, and that number. */
  numberedBy = -1;
  number = 0;
  private joined: SeriesKey | undefined = undefined;
  private text: string | undefined = undefined;

  /** The call must be one of this caller's account. */
  constructor(
    readonly caller: Caller,
    readonly call: Call,
    readonly namespace: string,
    readonly name: string,
  ) {}

  get key(): SeriesKey {
    return (this.joined ??= joinKey(this.caller, this.call.key, this.namespace, this.name));
  }

  get id(): string {
    return (this.text ??= nameSeries(this.key).id);
  }
}

const splitForms = new WeakMap<NamedSeries, SplitSeries>();

export function splitKey(key: SeriesKey): SplitSeries {
  return new SplitSeries(callerOfKey(key), callOfKey(key), key.namespace, key.name);
}

export function splitSeries(series: NamedSeries): SplitSeries {
  if (series instanceof SplitSeries) return series;
  let split = splitForms.get(series);
  if (split === undefined) splitForms.set(series, (split = splitKey(series.key)));
  return split;
}
