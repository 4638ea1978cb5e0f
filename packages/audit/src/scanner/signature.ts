import {
  accountOf,
  type Call as SharedCall,
  type Caller,
  callerOfKey,
  splitKey,
  SplitSeries,
} from '@loopwatch/core';
import { bodyFactsOf, parseBodyFacts, type BodyFacts } from '../events/body-facts';
import { callOf, POD_NAME, type Call } from '../events/call';
import { capped } from '../events/capped';
import { callerFieldsIn, keepsName, keyOf } from '../events/series';
import { asText } from '../json';

const MOST_CALLERS = 50_000;
const LONGEST_REMEMBERED = 400;

interface KnownCaller {
  readonly caller: Caller;
  readonly account: string;
}

/** One part of a signature, as JSON, with room for what has been made of it in each role. */
export class Part {
  asCaller: KnownCaller | undefined = undefined;
  /** By account. It stays empty for a call whose series depends on more than its own part. */
  asCall: Map<string, SharedCall> | undefined = undefined;
  private asText: string | undefined = undefined;

  constructor(readonly json: string) {}

  get text(): string {
    return (this.asText ??= asText(JSON.parse(this.json)));
  }
}

/** See assembly/signature.ts. */
export interface Signature {
  readonly caller: Part;
  readonly call: Part;
  readonly namespace: Part;
  /** Why the authorizer allowed the call, where that is wanted. */
  readonly reason: Part | undefined;
  readonly name: string;
}

function callerFieldsOf({ json }: Part) {
  const [username, podNames, impersonated, sourceIPs] = JSON.parse(json) as unknown[];
  return {
    user: { username, extra: { [POD_NAME]: podNames } },
    impersonatedUser: { username: impersonated },
    sourceIPs,
  };
}

/** Rebuilds as much of an event as its series depends on. The order is that of assembly/signature.ts. */
export function readSignature(signature: Signature): [Call, BodyFacts] {
  const { name } = signature;
  const namespace: unknown = JSON.parse(signature.namespace.json);
  // prettier-ignore
  const [
    userAgent, verb, apiGroup, apiVersion, resource, subresource,
    code, reason, message, causes, dryRun, os,
    requestURI, annotations, hasBody, ownerReferences, finalizers, keptFacts,
  ] = JSON.parse(signature.call.json) as unknown[];
  const event = {
    ...callerFieldsOf(signature.caller),
    userAgent,
    verb,
    objectRef: { apiGroup, apiVersion, resource, subresource, namespace, name },
    responseStatus: { code, reason, message, details: { causes } },
    requestObject: hasBody ? { dryRun, metadata: { ownerReferences }, spec: { os } } : undefined,
    responseObject: finalizers ? { metadata: { deletionTimestamp: '', finalizers } } : undefined,
    requestURI,
    annotations,
  };
  const call = callOf(event);
  return [call, keptFacts ? parseBodyFacts(keptFacts) : bodyFactsOf(call, event)];
}

/** A missing permission depends on the namespace, and a refused pod's owner on its name. A name can come from a body. */
function isSameEverywhere(call: Call, facts: BodyFacts): boolean {
  const isRefusedPod =
    call.code >= 400 && call.verb === 'create' && call.resource === 'pods' && call.subresource === '';
  return !facts.details?.missing && !isRefusedPod && !facts.name && keepsName({ ...call, name: 'any' });
}

/** Turns signatures into series. Most new series are a known caller's known call, which takes far less work. */
export class SignatureReader {
  /** By their JSON. The scanner forgets its texts many times in a large cluster, and the callers stay the same. */
  private readonly callers = new Map<string, KnownCaller>();

  seriesOf(signature: Signature): SplitSeries {
    const { caller, account } = (signature.caller.asCaller ??= this.callerOf(signature.caller));
    const known = signature.call.asCall?.get(account);
    if (known)
      return new SplitSeries(caller, known, capped(signature.namespace.text), capped(signature.name));
    const [call, facts] = readSignature(signature);
    const series = splitKey(keyOf(call, facts));
    if (isSameEverywhere(call, facts)) (signature.call.asCall ??= new Map()).set(account, series.call);
    return series;
  }

  private callerOf(part: Part): KnownCaller {
    let known = this.callers.get(part.json);
    if (known) return known;
    if (this.callers.size >= MOST_CALLERS) this.callers.clear();
    const caller = callerOfKey(callerFieldsIn(callOf(callerFieldsOf(part))));
    known = { caller, account: accountOf(caller.user) };
    if (part.json.length <= LONGEST_REMEMBERED) this.callers.set(part.json, known);
    return known;
  }
}
