// Reads the settings' schemas, so that flags and error messages need no list of keys of their own.
import * as z from 'zod';

type Schema = z.core.$ZodType;

/** The schema without its `optional` and `default` wrappers. */
export function bare(schema: Schema): Schema {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? bare(schema.unwrap()) : schema;
}

/** The schema of the value at `path`, if there is such a place. */
export function schemaAt(schema: Schema | undefined, path: readonly PropertyKey[]): Schema | undefined {
  if (!schema) return undefined;
  const here = bare(schema);
  const [key, ...rest] = path;
  if (key === undefined) return here;
  if (here instanceof z.ZodRecord) return schemaAt(here.valueType, rest);
  if (here instanceof z.ZodObject && Object.hasOwn(here.shape, key))
    return schemaAt(here.shape[String(key)] as Schema, rest);
  return undefined;
}

/** The keys of a table or the values of a choice; none where any will do. */
export function namesIn(schema: Schema | undefined): string[] {
  if (schema instanceof z.ZodObject) return Object.keys(schema.shape);
  if (schema instanceof z.ZodRecord) return namesIn(schema.keyType);
  return schema instanceof z.ZodEnum ? schema.options.map(String) : [];
}

export type Table = Record<string, unknown>;

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** `base` with the values of `over`. Tables merge; anything else is replaced. */
export function overlay(base: Table, over: Table): Table {
  const merged = Object.entries(over).map(([key, value]): [string, unknown] => {
    const under = base[key];
    return [key, isTable(under) && isTable(value) ? overlay(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
