// The reference page of the config file, made from its schema. `npm run generate` writes it.
import { builtInDetectors } from '@loopwatch/detectors';
import { stringify } from 'yaml';
import { z } from 'zod';
import { configSchema } from './schema';

type JsonSchema = z.core.JSONSchema.JSONSchema;

interface Key {
  /** With `[]` for an item of a list, and `NAME` for a key that the user chooses. */
  readonly path: string;
  /** The kinds of value that it takes, or the values themselves in backticks. */
  readonly types: string[];
  readonly isRequired: boolean;
  /** Its default, as YAML. */
  readonly fallback: string;
  readonly description: string;
}

const YAML_ON_ONE_LINE = { collectionStyle: 'flow', flowCollectionPadding: false } as const;

const INTRODUCTION = `# Configuration

<!-- Generated from the schema by \`npm run generate\`. -->

Commands take one optional YAML file, with \`--config FILE\`. Flags win over it, and relative paths start at its
folder. An unknown key or a wrong value stops the command. \`run\` [reloads it](running.md#changing-the-config).

\`\`\`yaml
detectors:
  hot-loop: { minMinutes: 10 }
overrides:
  - clusters: ['ci-*']
    detectors: { churn: { enabled: false } }
\`\`\`

Below, a key is shown with its default, if it has one. Its value is a string unless the default or a note says
otherwise. A _secret_ is \`{ file: PATH }\` or \`{ env: NAME }\`. _Patterns_ are a string or a list, in which \`*\`
matches any text and a leading \`-\` excludes. Each detector's options are in [its section](detectors.md).
`;

const toJsonSchema = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
const alternativesOf = (schema: JsonSchema) => schema.anyOf ?? schema.oneOf ?? [];
const asSchema = (inner: unknown) => (typeof inner === 'object' ? (inner as JsonSchema) : undefined);
const distinct = (texts: string[]) => [...new Set(texts)];
const isChoice = (type: string) => type.startsWith('`');
const parentOf = (path: string) => path.replace(/(\[\]|\.NAME)?\.[^.]+$/, '');

function isSecret(schema: JsonSchema): boolean {
  const keys = alternativesOf(schema).flatMap(({ properties }) => Object.keys(properties ?? {}));
  return keys.join() === 'file,env';
}

function typesOf(schema: JsonSchema): string[] {
  if (isSecret(schema)) return ['secret'];
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => `\`${String(value)}\``);
  if (alternativesOf(schema).length > 0) {
    const types = distinct(alternativesOf(schema).flatMap(typesOf));
    return types.includes('string') && types.includes('list') ? ['patterns'] : types;
  }
  if (schema.type === 'array') {
    const choices = typesOf(asSchema(schema.items) ?? {}).filter(isChoice);
    return [choices.length > 0 ? `any of ${choices.join(', ')}` : 'list'];
  }
  return [schema.type === 'object' ? 'map' : String(schema.type ?? 'any')];
}

function keysWithin(schema: JsonSchema, path: string): Key[] {
  if (isSecret(schema)) return [];
  const [item, value] = [asSchema(schema.items), asSchema(schema.additionalProperties)];
  const named = Object.entries(schema.properties ?? {}).flatMap(([name, inner]) =>
    keysOf(inner as JsonSchema, `${path}.${name}`, schema.required?.includes(name)),
  );
  const chosen = schema.propertyNames ? chosenKeys(asSchema(schema.propertyNames)!, value ?? {}, path) : [];
  return [
    ...named,
    ...chosen,
    ...(item ? keysWithin(item, `${path}[]`) : []),
    ...keysOfAlternatives(schema, path),
  ];
}

function chosenKeys(names: JsonSchema, value: JsonSchema, path: string): Key[] {
  if (!names.enum) return keysWithin(value, `${path}.NAME`);
  return keysOf({ ...value, description: `One of ${typesOf(names).join(', ')}.` }, `${path}.FIELD`);
}

/** A key that only some kinds of a union have says which. */
function keysOfAlternatives(schema: JsonSchema, path: string): Key[] {
  const kinds = alternativesOf(schema).map((alternative) => keysWithin(alternative, path));
  const namesOf = (some: Key[][]) => some.flatMap(([discriminator]) => discriminator?.types).join(', ');
  const isSame = (a: Key) => (b: Key) => a.path === b.path && a.description === b.description;
  return kinds
    .flat()
    .filter((key, index, all) => all.findIndex(isSame(key)) === index)
    .map((key) => {
      const having = kinds.filter((keys) => keys.some(isSame(key)));
      const types = distinct(kinds.flatMap((keys) => keys.filter(isSame(key)).flatMap((same) => same.types)));
      const only = having.length < kinds.length && parentOf(key.path) === path.replace(/\.NAME$/, '');
      return { ...key, types, description: `${only ? `For ${namesOf(having)}. ` : ''}${key.description}` };
    });
}

function keysOf(schema: JsonSchema, path: string, isRequired = false): Key[] {
  const given = schema.default === undefined ? '' : stringify(schema.default, YAML_ON_ONE_LINE).trim();
  const fallback = ['{}', '[]'].includes(given) ? '' : given;
  const key = { path, types: typesOf(schema), isRequired, fallback, description: schema.description ?? '' };
  return [key, ...keysWithin(schema, path)];
}

/** Each top-level key, followed by the keys within it. */
export function configSections(): Key[][] {
  return Object.entries(toJsonSchema(configSchema).properties ?? {}).map(([name, schema]) => {
    const keys = keysOf(schema as JsonSchema, name);
    if (name !== 'detectors') return keys;
    const options = builtInDetectors.flatMap((one) =>
      keysWithin(toJsonSchema(one.options), `${name}.${one.name}`),
    );
    return [...keys, ...options];
  });
}

/** What it takes, less what its default or the keys below it already show. */
function valuesOf({ types, fallback }: Key, hasKeys: boolean): string {
  const others = types.filter((type) => type !== `\`${fallback}\``);
  if (types.every(isChoice)) return `${fallback ? 'or' : 'one of'} ${others.join(', ')}`;
  const isPlain = types.join() === 'string' || (types.join() === 'map' && hasKeys);
  return isPlain || (fallback && !types.join().includes('`')) ? '' : types.join(' or ');
}

/** The keys within `parent`, as a nested list. `seen` has the lists so far, so that none is given twice. */
function listOf(parent: string, keys: Key[], seen: Set<string>): string[] {
  const own = keys.filter(({ path }) => parentOf(path) === parent && path !== parent);
  const nameOf = ({ path }: Key) => path.slice(parent.length).replace(/^(\[\])?\./, '');
  const signature = own.map((key) => nameOf(key) + key.description).join();
  if (seen.has(signature)) return [];
  seen.add(signature);
  return own.flatMap((key) => {
    const within = listOf(key.path, keys, seen).map((line) => `  ${line}`);
    const name = `\`${nameOf(key)}${key.fallback && `: ${key.fallback}`}\``;
    const notes = [key.isRequired && 'required', valuesOf(key, within.length > 0)].filter(Boolean).join(', ');
    const description = key.description && `: ${key.description.trimEnd()}`;
    return [`- ${name}${notes && ` (${notes})`}${description}`, ...within];
  });
}

export function configurationPage(): string {
  const seen = new Set<string>();
  const sections = configSections().map((keys) => {
    const { path, types, description } = keys[0]!;
    const list = listOf(path, keys, seen);
    const shape = types.includes('list') ? ` A list of${list.length > 0 ? ':' : ' strings.'}` : '';
    return `## ${path}\n\n${description}${shape}\n\n${list.join('\n')}`.trimEnd();
  });
  return `${INTRODUCTION}\n${sections.join('\n\n')}\n`;
}
