export const ROLES = ['extract', 'detect', 'fleet', 'gateway'] as const;
export type RoleName = (typeof ROLES)[number];
