import * as fc from 'fast-check';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { parseConfigFile } from '../../../../runner/cli/config/file.ts';
import { resolveConfig } from '../../../../runner/cli/config/resolve.ts';
import { sources } from './sources.ts';

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,7}$/);
const padding = fc.constantFrom('', ' ', '\t ');
const scopeOf = (toml, args) => resolveConfig(sources(toml, args, 'acme/api'), ['core']).scopes.core;

/** The fault of anything but a result or a usage error. */
function crashOf(read) {
  try {
    read();
    return null;
  } catch (error) {
    return error.exitCode === 2 || error.code === 'commander.invalidArgument' ? null : error;
  }
}

test('a list of repositories means the same in any spelling, case and spacing', async () => {
  const spellings = (repo) => [
    repo,
    `https://github.com/${repo}`,
    `https://github.com/${repo}.git`,
    `HTTPS://WWW.GITHUB.COM/${repo.toUpperCase()}/`,
    `github.com/${repo}`,
    `git@github.com:${repo}.git`,
    `ssh://git@github.com/${repo}.git`,
  ];
  const typed = fc.tuple(word, word).chain(([owner, name]) =>
    fc.record({
      repo: fc.constant(`${owner}/${name}`),
      parts: fc.tuple(padding, fc.constantFrom(...spellings(`${owner}/${name}`)), padding, fc.constantFrom(',', ', ,')),
    }),
  );
  await fc.assert(
    fc.property(fc.array(typed, { minLength: 1, maxLength: 5 }), (items) => {
      const { repos } = scopeOf('', ['--repo', items.flatMap(({ parts }) => parts).join('')]);
      expect(repos.map((repo) => repo.toLowerCase())).toEqual([...new Set(items.map(({ repo }) => repo))]);
    }),
  );
});

test('numbers, lists and tables mean the same as flags and as keys', async () => {
  const words = fc.uniqueArray(word, { minLength: 1 });
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e9 }), words, word, padding, (tokens, names, model, pad) => {
      const core = { token_budget: tokens, label: names, labels: { headless: names }, stages: { qa: { model } } };
      const flags = [
        `--token-budget=${pad}${tokens.toLocaleString('en').replaceAll(',', '_')}`,
        `--label=${names.join(`,${pad}`)}`,
        `--labels=headless${pad}=${names.join()}`,
        `--stage=qa.model${pad}=${pad}${model}`,
      ];
      expect(scopeOf('', flags)).toEqual(scopeOf(stringify({ scopes: { core } }), []));
    }),
  );
});

test('any value of a flag is taken, or refused as bad usage', async () => {
  const flag = fc.constantFrom('repo', 'every', 'max-turns', 'harness', 'stage', 'labels', 'hosts');
  const piece = fc.oneof(fc.string(), fc.constantFrom('=', '.', ',', 'qa', 'timeout', '__proto__', 'constructor'));
  await fc.assert(
    fc.property(flag, fc.array(piece), (name, pieces) => {
      expect(crashOf(() => scopeOf('', [`--${name}=${pieces.join('')}`]))).toBeNull();
    }),
  );
});

test('any value of a key is taken, or refused as bad usage', async () => {
  const key = fc.oneof(fc.string(), fc.constantFrom('repos', 'every', 'max_turns', 'harness', 'stages', 'labels'));
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 0 }).map(JSON.stringify),
    fc.constantFrom('inf', 'nan', '2027-01-02', '07:30:00', '[[1]]', '{ qa = 1 }', '{ qa = { timeout = 1 } }'),
  );
  await fc.assert(
    fc.property(key, value, (name, text) => {
      const toml = `[scopes.core]\n${JSON.stringify(name)} = ${text}\n`;
      expect(crashOf(() => parseConfigFile('sluice.toml', Buffer.from(toml)))).toBeNull();
    }),
  );
});
