// Turns what a schema refuses into a message that names the place and the cause.
import * as z from 'zod';
import { Config, ScopeSettings } from '../../src/protocol/settings.ts';
import { clip } from '../../src/protocol/text.ts';
import { EXIT, Failure } from './failure.ts';
import { RunnerSettings } from './settings.ts';
import { flagNames, suggestion } from './setting-names.ts';
import { isTable, namesIn, schemaAt } from './schema-shape.ts';

const MOST_FAULTS = 10;

type Path = readonly PropertyKey[];
/** Names the place where a person gave the value at `path`. */
export type Place = (path: Path) => string;

function dotted(path: Path): string {
  const keys = path.filter((key) => typeof key === 'string').map((key) => clip(key, 80));
  return keys.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join('.');
}

export const inFile = (file: string, path: Path): string => `${file}: ${dotted(path)}`;

export const inFlag: Place = ([key, ...rest]) => `${flagNames(String(key)).join('/')} ${dotted(rest)}`.trim();

/** Parses `value`, or throws a usage failure with one line for each fault. */
export function check<Schema extends z.ZodType>(schema: Schema, value: unknown, place: Place): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: cause });
  if (parsed.success) return parsed.data;
  const unquoted = unquotedName(value);
  if (unquoted) {
    const [table] = unquoted;
    const remedy = `a name with dots needs quotes. Write [${dotted([table, unquoted.slice(1).join('.')])}]`;
    throw new Failure(`${place(unquoted)}: ${remedy}`, EXIT.usage);
  }
  const lines = parsed.error.issues.slice(0, MOST_FAULTS).flatMap((issue) => {
    const unknown = (parent: Path, key: string): string =>
      `${place([...parent, key])}: unknown key.${whereItBelongs(key, namesIn(schemaAt(schema, parent)))}`;
    if (issue.code === 'unrecognized_keys') return issue.keys.slice(0, MOST_FAULTS).map((k) => unknown(issue.path, k));
    const { message } = issue.code === 'invalid_key' ? (issue.issues[0] ?? issue) : issue;
    return `${place(issue.path)}: ${message}`;
  });
  throw new Failure([...new Set(lines)].slice(0, MOST_FAULTS).join('\n'), EXIT.usage);
}

/** These tables have a model's or a host's name for a key, and only plain values under each. */
const BY_DOTTED_NAME = ['prices', 'hosts'];

/** TOML reads `[prices.gpt-5.1]` as a table `1` within a table `gpt-5`. This gives the path of the first such table. */
function unquotedName(file: unknown): [table: string, ...parts: string[]] | undefined {
  if (!isTable(file)) return undefined;
  return BY_DOTTED_NAME.flatMap((table) =>
    tablePaths(file[table]).map((parts): [string, ...string[]] => [table, ...parts]),
  ).find((path) => path.length > 2);
}

/** The path to each innermost table. */
function tablePaths(value: unknown): string[][] {
  if (!isTable(value)) return [];
  const inner = Object.entries(value).flatMap(([key, each]) => tablePaths(each).map((path) => [key, ...path]));
  return inner.length > 0 ? inner : [[]];
}

const HOMES = [
  [ScopeSettings, 'under [scopes.NAME]'],
  [RunnerSettings, 'under [runner]'],
  [Config.pick({ prices: true }), 'outside any scope, as [prices."MODEL"]'],
  [Config, 'at the top of the file, above any [table]'],
] as const;

function whereItBelongs(key: string, known: string[]): string {
  const home = HOMES.find(([schema]) => namesIn(schema).includes(key));
  const near = suggestion(key, known);
  if (home) return ` It belongs ${home[1]}.${near}`;
  return near || (known.length <= MOST_FAULTS ? ` The keys here are ${known.join(', ')}.` : '');
}

const KINDS: Record<string, string> = {
  array: 'a list, such as ["a", "b"]',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'a table',
  record: 'a table',
  string: 'text in quotes',
};

const shown = (input: unknown): string => clip(typeof input === 'number' ? String(input) : JSON.stringify(input), 80);

/** The words for a fault whose schema has none of its own. */
function cause(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is missing';
      return `expected ${KINDS[issue.expected] ?? issue.expected}, not ${shown(issue.input)}`;
    case 'invalid_value': {
      const names = issue.values.map(String);
      const near = typeof issue.input === 'string' ? suggestion(issue.input, names) : '';
      return `${shown(issue.input)} is not one of ${names.join(', ')}.${near}`;
    }
    case 'too_small':
      if (typeof issue.input !== 'number') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    default:
      return undefined;
  }
}
