export { buildReport } from './build-report';
export { groupBy, sum } from './collections';
export * from './compare/baseline';
export * from './compare/compare';
export * from './notifications/ledger';
export * from './settings';
export type * from './types';
export { matchesWildcard } from './wildcard';
