// What kind of call the current event is, and so what is wanted from its bodies. See src/events/body-facts.ts.
import { byteAt, literal, OPEN, OPEN_LIST, ZERO } from './bytes';
import { Field, has, is, lengthOf, startOf, textLengthOf } from './fields';

const CREATE = literal('"create"');
const UPDATE = literal('"update"');
const PATCH = literal('"patch"');
const SECRETS = literal('"secrets"');
const LEASES = literal('"leases"');
const EVENTS = literal('"events"');
const NAMESPACES = literal('"namespaces"');

export function isUpdate(): bool {
  return is(Field.verb, UPDATE);
}

function isRewrite(): bool {
  return isUpdate() || is(Field.verb, PATCH);
}

function isWrite(): bool {
  return isRewrite() || is(Field.verb, CREATE);
}

function succeeded(): bool {
  const code = startOf(Field.code);
  // The second test tells 200 from 2.5.
  return has(Field.code) && lengthOf(Field.code) == 3 && byteAt(code) == ZERO + 2 && byteAt(code + 1) >= ZERO;
}

export function hasBody(): bool {
  const first = byteAt(startOf(Field.requestObject));
  return has(Field.requestObject) && (first == OPEN || first == OPEN_LIST);
}

export function wantsDigest(): bool {
  if (!isRewrite() || !succeeded()) return false;
  return !is(Field.resource, SECRETS) && !is(Field.resource, LEASES) && !is(Field.resource, EVENTS);
}

export function wantsResultVersion(): bool {
  return isWrite() && succeeded();
}

/** These are rare and their labels take some reading, so they are left to the reference reader. */
export function writesNamespaceWithBody(): bool {
  if (!has(Field.requestObject) && !has(Field.responseObject)) return false;
  return is(Field.resource, NAMESPACES) && textLengthOf(Field.apiGroup) == 0 && isWrite();
}
