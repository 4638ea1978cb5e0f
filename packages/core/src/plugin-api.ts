export type { Anomaly, Severity } from './report';
