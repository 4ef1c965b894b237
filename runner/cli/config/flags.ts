// Makes a flag of each key of a schema. Flags only give text its shape; the schema judges the values.
import { type Command, InvalidArgumentError, Option, type OptionValues } from 'commander';
import * as z from 'zod';
import { check, inFlag } from '../../system/validate.ts';
import { flagNames } from '../../system/setting-names.ts';
import { bare, namesIn, overlay, schemaAt, type Table } from '../../system/schema-shape.ts';

type Schema = z.core.$ZodType;

const NUMBER = /^\s*-?(\d[\d_]*)?\.?\d+\s*$/;

export function addFlags(command: Command, schema: z.ZodObject, heading = 'Options:'): void {
  for (const [key, field] of Object.entries<z.ZodType>(schema.shape)) {
    command.addOption(optionFor(key, field).helpGroup(heading));
  }
}

/** The values that were given as flags, by key, with no defaults. */
export function givenFlags(schema: z.ZodObject, options: OptionValues): Table {
  const values = Object.keys(schema.shape).map((key): [string, unknown] => [
    key,
    options[key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())],
  ]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/** For flags that have no key in sluice.toml. */
export function parseFlags<Flags extends z.ZodObject>(schema: Flags, options: OptionValues): z.output<Flags> {
  return check(schema, givenFlags(schema, options), inFlag);
}

function optionFor(key: string, field: z.ZodType): Option {
  const schema = bare(field);
  const names = flagNames(key).join(', ');
  if (schema instanceof z.ZodBoolean) return new Option(names, field.description);
  const option = new Option(`${names} <${placeholder(schema)}>`, describe(field));
  return option.argParser((text, earlier: unknown) => read(schema, text, earlier));
}

function placeholder(schema: Schema): string {
  if (schema instanceof z.ZodArray) return 'a,b';
  if (schema instanceof z.ZodNumber) return 'n';
  if (!(schema instanceof z.ZodRecord)) return 'value';
  return schema.valueType instanceof z.ZodObject ? 'name.key=value' : 'name=a,b';
}

function describe(field: z.ZodType): string {
  const schema = bare(field);
  const usual: unknown = field instanceof z.ZodDefault ? field.def.defaultValue : undefined;
  const notes = [
    namesIn(schema).join(', '),
    schema instanceof z.ZodRecord && namesIn(schema.valueType).join(', ').replace(/^./, 'keys: $&'),
    (typeof usual === 'string' || typeof usual === 'number') && `default: ${usual}`,
  ].filter(Boolean);
  return `${field.description ?? ''}${notes.length > 0 ? ` (${notes.join('; ')})` : ''}`;
}

function read(schema: Schema | undefined, text: string, earlier?: unknown): unknown {
  if (schema instanceof z.ZodNumber) return NUMBER.test(text) ? Number(text.replaceAll('_', '')) : text;
  if (schema instanceof z.ZodRecord) return overlay({ ...(earlier as Table | undefined) }, assignment(schema, text));
  if (!(schema instanceof z.ZodArray)) return text.trim();
  const items = text.split(',').map((item) => item.trim());
  return [...new Set([...((earlier as string[] | undefined) ?? []), ...items.filter(Boolean)])];
}

/** `review.harness=codex` as `{ review: { harness: 'codex' } }`. A name may hold dots, as a host's does. */
function assignment(schema: z.ZodRecord, text: string): Table {
  const pattern = schema.valueType instanceof z.ZodObject ? /^([^=]+)\.([^.=]+)=(.*)$/s : /^([^=]+)()=(.*)$/s;
  const [, name, typedKey = '', value = ''] = pattern.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError(`Write it as ${placeholder(schema)}.`);
  const key = typedKey.trim().replaceAll('-', '_');
  const leaf = read(schemaAt(schema.valueType, key ? [key] : []), value);
  return { [name.trim()]: key ? { [key]: leaf } : leaf };
}
