import { pathToFileURL } from 'node:url';
import { stringify } from 'smol-toml';
import type { Table } from '../../system/schema-shape.ts';
import { SCHEMA_FILE } from '../config/file.ts';

export interface Choices {
  name: string;
  trustedOwners: string[];
  scope: Table;
  runner: Table;
}

const COMMENTS: Record<string, string> = {
  repos: 'Issues labelled headless in these repositories become pull requests.',
  setup: "Prepares each workspace, in the sandbox. It can also go in the repository's .sluice.toml.",
  verify: 'Work is done only when this passes.',
};

/** Shown commented out, unless they were chosen. */
const SUGGESTED: Table = { verify: 'make test', max_parallel: 2, daily_budget_usd: 100, workflow: 'gated' };

const line = (key: string, value: unknown): string => stringify({ [key]: value }).trim();
const chosen = (table: Table): [string, unknown][] => Object.entries(table).filter(([, value]) => value !== undefined);

/** A short sluice.toml. Its first line points editors that use Taplo or Tombi at the schema. */
export function configText({ name, trustedOwners, scope, runner }: Choices): string {
  const comment = (key: string): string[] => (COMMENTS[key] ? [`# ${COMMENTS[key]}`] : []);
  return [
    `#:schema ${pathToFileURL(SCHEMA_FILE).href}`,
    '',
    "# Agents run these owners' code on this machine. With none, only the token's own account is trusted.",
    line('trusted_owners', trustedOwners),
    '',
    `[scopes.${name}]`,
    ...chosen(scope).flatMap(([key, value]) => [...comment(key), line(key, value)]),
    '',
    '# `sluice drain --help` lists every setting. Some to start with:',
    ...Object.entries(SUGGESTED).flatMap(([key, value]) => (scope[key] === undefined ? `# ${line(key, value)}` : [])),
    ...(chosen(runner).length > 0 ? ['', '[runner]', ...chosen(runner).map(([key, value]) => line(key, value))] : []),
    '',
  ].join('\n');
}
