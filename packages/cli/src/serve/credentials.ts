import { createHash } from 'node:crypto';

/**
 * The token in an `Authorization` header. The password of Basic authentication counts too: browsers can
 * ask for it, and it is the only credential that an API server sends without TLS.
 */
export function presentedToken(authorization = ''): string {
  const [, scheme = '', value = ''] = /^(\w+) +(.*)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  if (scheme.toLowerCase() !== 'basic') return '';
  const userAndPassword = Buffer.from(value, 'base64').toString();
  return userAndPassword.slice(userAndPassword.indexOf(':') + 1);
}

/** Tokens are compared by digest, so that the time a comparison takes says nothing about them. */
export function digestOf(token: string): string {
  return createHash('sha256').update(token).digest('base64');
}
