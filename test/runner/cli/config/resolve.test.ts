import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chooseScope, resolveConfig, resolveRunner } from '../../../../runner/cli/config/resolve.ts';
import { resolveTargets } from '../../../../runner/cli/config/targets.ts';
import { sources, usage } from './sources.ts';

const ONE = '[scopes.core]\nrepos = ["acme/api"]\n';
const TWO = `${ONE}[scopes.web]\nrepos = ["https://git.example.com/acme/web", "shop/*"]\n`;

const core = (toml: string, args: string[] = [], origin: string | null = null) =>
  resolveConfig(sources(toml, args, origin), ['core'], { every: '30s' }).scopes.core;

describe('flags', () => {
  test('override the file, which overrides the defaults', () => {
    const toml = `${ONE}harness = "goose"\nmax_turns = 5\ntriage = true`;
    expect(core(toml, ['--driver', 'codex', '--token-budget', '1_000', '--max-budget-usd', '.5'])).toMatchObject({
      harness: 'codex',
      token_budget: 1000,
      max_budget_usd: 0.5,
      max_turns: 5,
      triage: true,
      every: '30s',
      workflow: 'single',
    });
    expect(core(`${toml}\nevery = "2m"`, ['--no-triage'])).toMatchObject({ every: '2m', triage: false });
    expect(core(ONE, ['--poll-interval', '1s'])).toMatchObject({ every: '1s', triage: false });
  });

  test('take each repository once, however it is spelt', () => {
    const args = ['--repo', ' a/b, ,c/d,', '--repos', 'git@github.com:A/B.git,https://me:pw@github.com/c/d/issues'];
    expect(core(ONE, args).repos).toEqual(['a/b', 'c/d']);
  });

  test('merge into nested tables', () => {
    const args = ['--stage', 'qa.max-parallel=1', '--stage', 'qa.harness=codex', '--labels', 'headless=bot, auto'];
    expect(core(`${ONE}stages.qa.model = "m"`, args)).toMatchObject({
      stages: { qa: { model: 'm', max_parallel: 1, harness: 'codex' } },
      labels: { headless: ['bot', 'auto'] },
    });
    const config = resolveConfig(sources(ONE, ['--hosts', 'git.example.com.token_env=T', '--trust', 'a,b']), ['core']);
    expect(config).toMatchObject({ hosts: { 'git.example.com': { token_env: 'T' } }, trusted_owners: ['a', 'b'] });
  });

  test("set a model's price beside the file's, whichever scopes are chosen", () => {
    const toml = `${TWO}[prices."gpt-5.1"]\ninput = 1\noutput = 8\n`;
    const config = resolveConfig(sources(toml, ['--prices', 'gpt-5.1.cache-read=0.1']), ['core']);
    expect(config.prices).toEqual({ 'gpt-5.1': { input: 1, output: 8, cache_read: 0.1 } });
  });

  test('set the runner too, and keep a command whole', () => {
    const given = sources('[runner]\nsandbox = "none"\nslots = 3', ['--slots', '5', '--agent-command', 'echo a,b']);
    expect(resolveRunner(given)).toMatchObject({ sandbox: 'none', slots: 5, agent_command: 'echo a,b' });
  });

  test.for([
    [['--max-parallel', '0x10'], '--max-parallel: expected a number, not "0x10"'],
    [['--daily-budget-usd', '1,000'], '--daily-budget-usd: expected a number, not "1,000"'],
    [['--repo', ' , '], '--repo/--repos: must not be empty'],
    [['--stage', 'qa.timout=1m'], 'qa.timout: unknown key. Did you mean "timeout"?'],
    [['--merge', 'auto'], '--merge: merge = "auto" needs workflow = "gated"'],
    [['--repo', 'one.example.com/a/b,two.example.com/a/b'], 'would both be sent FORGEJO_TOKEN'],
  ])('%j names the fault', ([args, message]) => {
    expect(() => core(ONE, args, 'acme/here')).toThrow(usage(message));
  });

  test('are not blamed for a fault of the file', () => {
    expect(() => core(`${ONE}merge = "auto"`, ['--model', 'm'])).toThrow(usage('sluice.toml: scopes.core.merge:'));
  });
});

describe('the scope', () => {
  test.for([
    ['', [], undefined, 'default'],
    [ONE, [], undefined, 'core'],
    [ONE, ['--repo', 'a/b'], undefined, 'core'],
    [TWO, ['--repo', 'a/b'], undefined, 'default'],
    [TWO, [], 'web', 'web'],
  ])('is chosen (%#)', ([toml, args, asked, name]) => {
    expect(chooseScope(sources(toml, args), asked)).toBe(name);
  });

  test.for([
    [undefined, 'Name one: core, web.'],
    ['cor', 'Did you mean "core"?'],
    ['acme/api', 'use --repo'],
  ])('%s is no choice', ([asked, message]) => {
    expect(() => chooseScope(sources(TWO), asked)).toThrow(usage(message));
  });

  test('is sent alone', () => {
    expect(Object.keys(resolveConfig(sources(TWO), ['web']).scopes)).toEqual(['web']);
  });

  test('falls back on the git origin', () => {
    expect(core('[scopes.core]', [], 'acme/here').repos).toEqual(['acme/here']);
    expect(core(ONE, [], 'acme/here').repos).toEqual(['acme/api']);
    expect(() => core('')).toThrow(usage('Pass --repo owner/name'));
  });
});

describe('named issues', () => {
  const FORGE = 'https://git.example.com';

  test.for([
    ['', 'acme/here', '12', 'default', ['acme/here'], 'acme/here'],
    ['', `${FORGE}/acme/here`, 'acme/here#12', 'default', [`${FORGE}/acme/here`], 'acme/here'],
    ['', 'acme/here', `${FORGE}/x/y/issues/12`, 'default', [`${FORGE}/x/y`], 'x/y'],
    [ONE, 'acme/here', '#12', 'core', ['acme/api'], 'acme/api'],
    [ONE, null, 'x/y#12', 'core', ['acme/api', 'x/y'], 'x/y'],
    [TWO, null, 'acme/web#12', 'web', [`${FORGE}/acme/web`, 'shop/*'], 'acme/web'],
    [TWO, 'shop/cart', '12', 'web', [`${FORGE}/acme/web`, 'shop/*'], 'shop/cart'],
    [TWO, null, 'x/y#12', 'default', ['x/y'], 'x/y'],
  ])('find their repository and scope (%#)', ([toml, origin, issue, scope, repos, repo]) => {
    const targets = resolveTargets(sources(toml, [], origin), [issue, issue]);
    expect(targets).toEqual({ scope, repos, only: [{ repo, number: 12 }] });
  });

  test.for([
    [['12'], 'Which repository is #12 in?'],
    [['twelve'], '"twelve" is not an issue'],
    [['acme/api#1', 'shop/cart#2'], 'several scopes (core, web)'],
  ])('%j is not guessed at', ([issues, message]) => {
    expect(() => resolveTargets(sources(TWO, [], 'acme/here'), issues)).toThrow(usage(message));
  });
});

test('allow_read is made absolute: from the file where the file gives it, else from the current folder', () => {
  const written = sources('[runner]\nallow_read = ["data", "~/tools", "/opt/sdk"]');
  written.file.path = '/etc/sluice/sluice.toml';
  expect(resolveRunner(written).allow_read).toEqual(['/etc/sluice/data', join(homedir(), 'tools'), '/opt/sdk']);
  written.flags.runner.allow_read = ['data'];
  expect(resolveRunner(written).allow_read).toEqual([join(process.cwd(), 'data')]);
});
