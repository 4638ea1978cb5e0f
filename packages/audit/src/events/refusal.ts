import type { Refusal } from '@loopwatch/core';

// In order: a webhook's or a policy's own words may quote any of the later phrases.
const PHRASES: readonly (readonly [RegExp, Refusal])[] = [
  [/admission webhook "[^"]*" denied the request/, 'webhook-denied'],
  [/failed calling (?:admission )?webhook/, 'webhook-failed'],
  [/ValidatingAdmissionPolicy '/, 'admission-policy'],
  [/exceeded quota|failed quota|insufficient quota|status unknown for quota/, 'quota'],
  [/violates PodSecurity/, 'pod-security'],
  [/unable to validate against any security context constraint/, 'scc'],
  [/because it is being terminated/, 'namespace-terminating'],
];
const AUTHORIZER_WORDS = /User "[^"]*" cannot (?!impersonate)/;

export function refusalOf(code: number, reason: string, message: string): Refusal {
  if (code < 400) return '';
  const match = PHRASES.find(([phrase]) => phrase.test(message));
  if (match) return match[1];
  if (reason === 'AlreadyExists') return 'already-exists';
  return reason === 'Conflict' ? 'conflict' : '';
}

/** For logs with no decision annotation. A refused impersonation is not a denial of the call itself. */
export function readsAsDenial(code: number, message: string): boolean {
  return code === 403 && AUTHORIZER_WORDS.test(message);
}
