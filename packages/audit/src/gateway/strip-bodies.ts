import { ROW_WORDS } from '@loopwatch/core';
import { Unwrapper } from '../envelopes/unwrap';
import { EVENT_FIELDS, KEPT_FACTS, KEPT_FACTS_VERSION, readBodies } from '../events/body-facts';
import { callOf } from '../events/call';
import { readEvent } from '../events/event';
import { asObject, type JsonObject } from '../json';
import { readRecord, unpack } from '../reader/reference';
import type { RejectionReason } from '../rejections';

export interface StrippedBatch {
  /** One line of JSON per event, without its newline. */
  readonly events: Buffer[];
  readonly skipped: number;
  readonly rejections: RejectionReason[];
}

function strip(event: JsonObject): Buffer {
  const [facts, { bytes, digest, resultVersion }] = readBodies(callOf(event), event);
  const { code, reason } = asObject(event.responseStatus);
  const annotations = Object.entries(asObject(event.annotations));
  const stripped = {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    level: 'Metadata',
    ...Object.fromEntries(EVENT_FIELDS.map((field) => [field, event[field]])),
    requestReceivedTimestamp: event.requestReceivedTimestamp ?? event.timestamp,
    requestObject: undefined,
    responseObject: undefined,
    responseStatus: code === undefined ? undefined : { reason, code },
    annotations: Object.fromEntries(annotations.filter(([key]) => !key.startsWith('patch.webhook.'))),
    [KEPT_FACTS]: [KEPT_FACTS_VERSION, bytes, digest, resultVersion, facts],
  };
  return Buffer.from(JSON.stringify(stripped));
}

/** Turns a webhook body into events without bodies, which read as the same rows and series as the originals. */
export function stripBodies(body: Uint8Array): StrippedBatch {
  const batch = { events: [] as Buffer[], skipped: 0, rejections: [] as RejectionReason[] };
  const bytes = unpack(body);
  if (typeof bytes === 'string') return { ...batch, rejections: [bytes] };
  readRecord(bytes, new Unwrapper({}), {
    skip: () => void batch.skipped++,
    reject: (reason) => void batch.rejections.push(reason),
    event(event) {
      const series = readEvent(event, new Int32Array(ROW_WORDS));
      if (typeof series === 'string') batch.rejections.push(series);
      else batch.events.push(strip(event));
    },
  });
  return batch;
}
