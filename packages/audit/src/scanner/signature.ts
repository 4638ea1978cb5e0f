import { bodyFactsOf, parseBodyFacts, type BodyFacts } from '../events/body-facts';
import { callOf, POD_NAME, type Call } from '../events/call';

/** Rebuilds as much of an event as its series depends on. The order is that of assembly/signature.ts. */
export function readSignature(signature: string): [Call, BodyFacts] {
  // prettier-ignore
  const [
    username, podNames, impersonated, sourceIPs, userAgent, verb,
    apiGroup, apiVersion, resource, subresource, namespace, name,
    code, reason, message, dryRun, os,
    requestURI, annotations, hasBody, keptFacts,
  ] = JSON.parse(signature) as unknown[];
  const event = {
    user: { username, extra: { [POD_NAME]: podNames } },
    impersonatedUser: { username: impersonated },
    sourceIPs,
    userAgent,
    verb,
    objectRef: { apiGroup, apiVersion, resource, subresource, namespace, name },
    responseStatus: { code, reason, message },
    requestObject: hasBody ? { dryRun, spec: { os } } : undefined,
    requestURI,
    annotations,
  };
  const call = callOf(event);
  return [call, keptFacts ? parseBodyFacts(keptFacts) : bodyFactsOf(call, event)];
}
