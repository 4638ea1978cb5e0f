import { z } from 'zod';
import { SERIES_FIELD_NAMES } from '../query/fields';
import { patternsOf, patternsSchema, refuseImpossibleValues, type SeriesMatch } from './match';

const names = z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]);

const client = z
  .strictObject({
    class: z
      .enum(['control-plane', 'tool', 'controller'])
      .describe(
        '`tool` for what people and pipelines rerun, `control-plane` for what is part of Kubernetes.',
      ),
    user: names.optional(),
    agent: names.optional().describe('Without the version.'),
  })
  .refine(({ user, agent }) => user !== undefined || agent !== undefined, 'needs a user or an agent');

function refuseWholeUsers(match: SeriesMatch, context: z.RefinementCtx): void {
  const narrows = (pattern: string) => /[^*]/.test(pattern) && !pattern.startsWith('-');
  for (const field of ['verb', 'resource'] as const) {
    const wanted = patternsOf(match[field]).filter((pattern) => !pattern.startsWith('-'));
    if (wanted.length > 0 && wanted.every(narrows)) continue;
    const message = `must name a ${field}: a shape is a call, not a whole user. To silence a user, add a mute`;
    context.addIssue({ code: 'custom', message });
  }
}

const shape = z.strictObject({
  name: z.string().min(1),
  reason: z.string().min(1).describe('Why it is normal.'),
  match: z
    .partialRecord(z.enum(SERIES_FIELD_NAMES), patternsSchema)
    .superRefine(refuseImpossibleValues)
    .superRefine(refuseWholeUsers)
    .describe(
      'As in a rule, and must have `verb` and `resource`. Failures match only if it has `code` or `outcome`.',
    ),
  perMinute: z
    .number()
    .positive()
    .default(60)
    .describe('The most requests a minute by one pod on one object.'),
});

export const normalSchema = z
  .strictObject({
    clients: z
      .array(client)
      .default([])
      .describe('The class of a client. The first match wins over the built-in ones.'),
    shapes: z
      .array(shape)
      .default([])
      .describe('Calls that are expected up to a rate, and raise no anomaly below it.'),
  })
  .prefault({})
  .describe('Additions to the table of normal traffic.');

export type NormalSettings = z.output<typeof normalSchema>;
