import { asObject, asText } from '../json';
import type { Decoder } from '@loopwatch/core';

/** The API server's audit webhook. */
export const eventList: Decoder = {
  name: 'event-list',
  decode: ({ items }) => (Array.isArray(items) ? { entries: items } : undefined),
};

/** A CloudWatch Logs subscription, or the output of `aws logs filter-log-events`. */
export const cloudWatch: Decoder = {
  name: 'eks',
  decode({ logEvents, events, logGroup }) {
    const entries = logEvents ?? events;
    if (!Array.isArray(entries)) return undefined;
    return { cluster: /^\/aws\/eks\/([^/]+)\/cluster$/.exec(asText(logGroup))?.[1], entries };
  },
};

const AKS_CLUSTER =
  /^\/subscriptions\/([^/]{1,8})[^/]*\/resourcegroups\/([^/]+)\/.*\/managedclusters\/([^/]+)$/;

/** Azure diagnostic settings: a batch from Event Hubs, or one record of it. */
export const azure: Decoder = {
  name: 'aks',
  decode({ records, properties, resourceId }) {
    if (Array.isArray(records)) return { entries: records };
    const { log } = asObject(properties);
    if (log === undefined) return undefined;
    // A cluster's name is unique only within its subscription and resource group.
    const cluster = AKS_CLUSTER.exec(asText(resourceId).toLowerCase())?.slice(1).join('/');
    return { cluster, entries: [log] };
  },
};
