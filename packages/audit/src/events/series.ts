import { nameSeries, seriesKey, Trait, type NamedSeries, type SeriesKey } from '@loopwatch/core';
import { asText, type JsonObject } from '../json';
import { isLeaderElection, productOf } from '../plain/agent';
import { plainAnnotations, QUERY_UNKNOWN } from '../plain/annotations';
import { NAMED_BY_TOKEN, REDACTED, unlessCredential } from '../plain/credentials';
import { isProxied, plainServerPath } from '../plain/uri';
import type { BodyFacts } from './body-facts';
import { isNamespace, type Call } from './call';
import { capped } from './capped';
import { queryFacts } from './query';

function before(separator: string, text: string): string {
  const at = text.indexOf(separator);
  return capped(at < 0 ? text : text.slice(0, at), text);
}

const cappedLabel = (label: string | null | undefined) => (typeof label === 'string' ? capped(label) : null);

function annotationTraits(annotations: JsonObject): number {
  let traits = 0;
  if (annotations['authorization.k8s.io/decision'] === 'forbid') traits |= Trait.denied;
  if (annotations['k8s.io/deprecated'] === 'true') traits |= Trait.deprecated;
  if (annotations['securitycontextconstraints.admission.openshift.io/chosen']) traits |= Trait.sccChosen;
  if (annotations['pod-security.kubernetes.io/audit-violations']) traits |= Trait.podSecurityViolation;
  if (annotations[QUERY_UNKNOWN]) traits |= Trait.queryUnknown;
  return traits;
}

function firstFailedOpen(annotations: JsonObject): string {
  let first: string | undefined;
  for (const key in annotations) {
    if (key.startsWith('failed-open.') && (first === undefined || key < first)) first = key;
  }
  return first === undefined ? '' : asText(annotations[first]);
}

function objectName(call: Call, facts: BodyFacts): string {
  if (call.resource === '') return capped(plainServerPath(call.path), call.path + call.query);
  if (call.name !== '' && NAMED_BY_TOKEN.has(call.resource)) return REDACTED;
  return call.name || (facts.name ?? '');
}

/** Whether the call's name goes into its series as it is, and bears on nothing else there. */
export function keepsName(call: Call): boolean {
  return call.name !== '' && call.resource !== '' && !NAMED_BY_TOKEN.has(call.resource) && !isNamespace(call);
}

export function callerFieldsIn({ user, impersonated, pod, address }: Call) {
  return {
    user: capped(user),
    impersonated: capped(impersonated),
    pod: capped(pod),
    address: pod === '' ? capped(address) : '',
  };
}

export const seriesOf = (call: Call, facts: BodyFacts): NamedSeries => nameSeries(keyOf(call, facts));

export function keyOf(call: Call, facts: BodyFacts): SeriesKey {
  const annotations = plainAnnotations(call.annotations);
  const query = queryFacts(isProxied(call) ? '' : call.query, call.verb);
  const name = capped(objectName(call, facts));
  const leaderElection = isLeaderElection(call.userAgent) ? Trait.leaderElection : 0;
  // Before v1beta1 the group was part of the version.
  const slash = call.apiVersion.indexOf('/');
  const { user, impersonated, pod, address } = callerFieldsIn(call);
  return seriesKey({
    user,
    impersonated,
    agent: capped(productOf(call.userAgent), call.userAgent),
    pod,
    address,
    verb: capped(call.verb),
    group: capped(call.group || call.apiVersion.slice(0, Math.max(slash, 0))),
    apiVersion: capped(call.apiVersion.slice(slash + 1)),
    resource: capped(call.resource),
    subresource: capped(call.subresource),
    namespace: isNamespace(call) ? name : capped(call.namespace),
    name,
    fieldManager: capped(unlessCredential(query.fieldManager), call.query),
    code: call.code,
    refusal: facts.refusal,
    traits: facts.traits | query.traits | annotationTraits(annotations) | leaderElection,
    removedIn: capped(asText(annotations['k8s.io/removed-release'])),
    podSecurityLevel: before(':', asText(annotations['pod-security.kubernetes.io/enforce-policy'])),
    podSecurityExemption: capped(asText(annotations['pod-security.kubernetes.io/exempt'])),
    failedOpen: capped(firstFailedOpen(annotations)),
    runLevelLabel: cappedLabel(facts.runLevelLabel),
    enforceLabel: cappedLabel(facts.enforceLabel),
    details: facts.details,
  });
}
