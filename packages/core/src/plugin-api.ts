// All that the package exports. The built-in detectors use nothing else.
export { z } from 'zod';
export type { About } from './detector/about';
export { defineDetector, type Detector, type Finding, type Undone } from './detector/detector';
export type { Activity, ApiObject, CallTest, Client, Counter, Request, Series, View } from './detector/view';
export { type ClientClass, coversCall, type NormalShape } from './normal/rows';
export { CLIENT_CLASSES } from './normal/client-classes';
export { LOCK_RESOURCES, NORMAL_SHAPES } from './normal/table';
export type { Anomaly, BlindSpot, Cause, Culprit, Outcome, Severity } from './report';
export type { Decoder } from './requests/decoder';
export { objectName, serviceAccountOf } from './requests/identity';
export { resourceName, type SeriesKey, Trait } from './requests/series-key';
export type { TestRequest } from './testing/test-block';
export { TestDriver } from './testing/test-driver';
export { DAY, HOUR, MINUTE, SECOND } from './time';
