// GitHub's own description of its API: it routes requests, and gives replies their shape.
import { readFileSync } from 'node:fs';

export interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  nullable?: boolean;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: unknown;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export interface Operation {
  method: string;
  path: string;
  parameters: Schema;
  body: Schema | null;
  responses: Record<string, Schema | null>;
}

const { operations, schemas }: { operations: Record<string, Operation>; schemas: Record<string, Schema> } = JSON.parse(
  readFileSync(new URL('extract.json', import.meta.url), 'utf8'),
);
export { schemas };

const matchers = Object.entries(operations).map(([id, operation]) => {
  const pattern = operation.path.replace(/\{ref\}$/, '(?<ref>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
  return { id, operation, pattern: new RegExp(`^${pattern}$`) };
});

export function operationAt(method: string, path: string) {
  const match = matchers.find(({ operation, pattern }) => operation.method === method && pattern.test(path));
  if (!match) throw new Error('The stand-in has no such operation.');
  const groups = Object.entries(match.pattern.exec(path)!.groups ?? {});
  return { ...match, params: Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value)])) };
}

const BLANKS: Record<string, unknown> = {
  uri: 'https://example.com/',
  'date-time': '2020-01-01T00:00:00Z',
  string: '',
  integer: 0,
  number: 0,
  boolean: false,
  array: [],
  null: null,
};

function blank(schema: Schema): unknown {
  if (schema.$ref) return blank(schemas[schema.$ref]!);
  if (schema.nullable) return null;
  if (schema.enum) return schema.enum[0];
  if (schema.type === 'object') return blankFields(schema);
  const [choice] = schema.anyOf ?? schema.oneOf ?? [];
  return choice ? blank(choice) : (BLANKS[schema.format ?? ''] ?? BLANKS[schema.type ?? 'null']);
}

const blankFields = ({ required = [], properties = {} }: Schema) =>
  Object.fromEntries(required.map((name) => [name, blank(properties[name] ?? {})]));

const blanks = new Map<string, object>();

/** `fields`, with a blank value for every other field that the named schema requires. */
export function shaped(name: string, fields: object): object {
  if (!blanks.has(name)) blanks.set(name, blankFields(schemas[name]!));
  return { ...blanks.get(name), ...fields };
}
