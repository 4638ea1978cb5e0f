import { asText, isObject, valueAt, type JsonObject } from '../json';
import type { Decoder } from '@loopwatch/core';

/** Fluent Bit, Fluentd, Vector, Filebeat and OpenShift logging, when the event is in one field. */
export const shipper: Decoder = {
  name: 'shipper',
  decode({ log, message }) {
    // Filebeat's `log` is an object that describes the file.
    const entry = [log, message].find((field) => typeof field === 'string') ?? [message, log].find(isObject);
    return entry === undefined ? undefined : { entries: [entry] };
  },
};

/** The name that a shipper added beside an event's own fields, or beside the field that holds it. */
export function shipperCluster(record: JsonObject): string {
  return (
    asText(record.cluster) ||
    asText(record.cluster_name) ||
    asText(valueAt(record.fields, 'cluster')) ||
    asText(valueAt(record.openshift, 'cluster_id'))
  );
}
