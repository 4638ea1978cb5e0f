export * from './report';
export * from './requests/audit-id';
export * from './requests/block';
export * from './requests/series-key';
