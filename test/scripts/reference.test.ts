import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { VARIABLES } from '../../runner/cli/config/variables.ts';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';
import { generated } from '../../scripts/reference-text.js';

const read = (path: string) => readFileSync(join(PACKAGE_ROOT, path), 'utf8');

test('the schema and the reference are up to date', async () => {
  for (const [path, text] of Object.entries(await generated()))
    expect(read(path), `${path} is out of date. Run: npm run reference`).toBe(text);
});

test.for([
  ['', true],
  [
    '[scopes.core]\nworkflow = "gated"\nstages.review.harness = "codex"\nlabels.P0 = ["hot"]\n[runner]\nslots = 4',
    true,
  ],
  ['[scopes.core]\nworkflow = "gate"', false],
  ['[scopes.core]\nmax_paralel = 2', false],
  ['[scopes.core]\nstages.revue.harness = "codex"', false],
])('the schema judges %j as the command does', ([toml, valid]) => {
  expect(new Ajv().validate(JSON.parse(read('sluice.schema.json')), parse(toml))).toBe(valid);
});

test("every variable of Sluice's that the command reads is in the reference", () => {
  const source = globSync('runner/cli/**/*.ts', { cwd: PACKAGE_ROOT }).map(read).join('\n');
  const used = [...source.matchAll(/(?:env\.|')(SLUICE_\w+)/g)].map(([, name]) => name);
  expect(used).toContain('SLUICE_URL');
  expect(used.filter((name) => !(name in VARIABLES))).toEqual([]);
});
