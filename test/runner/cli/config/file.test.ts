import { expect, test } from 'vitest';
import { CONFIG_LIMIT, parseConfigFile, readConfigFile } from '../../../../runner/cli/config/file.ts';
import { usage } from './sources.ts';

const parse = (content: string | Buffer) => parseConfigFile('my.toml', Buffer.from(content)).settings;

test('a file saved on Windows reads the same', () => {
  expect(parse('\uFEFFtrusted_owners = ["acme"]\r\n\r\n[scopes.core]\r\nrepos = ["acme/api"]\r\n')).toEqual({
    trusted_owners: ['acme'],
    scopes: { core: { repos: ['acme/api'] } },
  });
});

test.for([
  ['[scopes.a]\nmax-parallel = 2', 'my.toml: scopes.a.max-parallel: unknown key. Did you mean "max_parallel"?'],
  ['[scopes.a]\ndriver = "codex"', 'scopes.a.driver: unknown key. Did you mean "harness"?'],
  ['[scope.a]', 'my.toml: scope: unknown key. Did you mean "scopes"?'],
  ['repos = ["a/b"]', 'repos: unknown key. It belongs under [scopes.NAME].'],
  ['[scopes.a]\nsandbox = "none"', 'scopes.a.sandbox: unknown key. It belongs under [runner].'],
  ['[scopes.a]\ntrusted_owners = []', 'It belongs at the top of the file'],
  ['[scopes.a]\nstages.reveiw.model = "m"', 'scopes.a.stages.reveiw: unknown key. Did you mean "review"?'],
  ['[scopes.a]\nworkflow = "Gated"', 'scopes.a.workflow: "Gated" is not one of single, gated. Did you mean "gated"?'],
  ['[scopes.a]\nharness.qa = "codex"', 'scopes.a.harness: {"qa":"codex"} is not one of claude,'],
  ['[scopes.a]\nrepos = "a/b"', 'scopes.a.repos: expected a list, such as ["a", "b"], not "a/b"'],
  ['[scopes.a]\nrepos = []', 'scopes.a.repos: must not be empty'],
  ['[scopes.a]\nrepos = ["api"]', 'scopes.a.repos: "api" is not a repository'],
  ['[scopes.a]\nevery = 30', 'scopes.a.every: expected a duration with its unit'],
  ['[scopes.a]\nmax_turns = 0', 'scopes.a.max_turns: must be more than 0'],
  ['[scopes."my scope"]', 'scopes."my scope": use letters, digits'],
  ['[hosts."git.example.com"]\ntoken = "x"', 'hosts."git.example.com".token: unknown key.'],
  ['[hosts.git.example.com]\ntoken_env = "X"', 'needs quotes. Write [hosts."git.example.com"]'],
  [
    '[prices.gpt-5.1]\ninput = 1\noutput = 2',
    'my.toml: prices.gpt-5.1: a name with dots needs quotes. Write [prices."gpt-5.1"]',
  ],
  ['[prices."gpt-5.1"]\ninput = -1\noutput = 2', 'prices."gpt-5.1".input: must be at least 0'],
  ['[prices.m]\ninput = 1', 'prices.m.output: is missing'],
  ['[prices.m]\ninput = "$1"\noutput = 2', 'prices.m.input: expected a number, not "$1"'],
  ['[prices.m]\ninput = 1\noutput = 2\ncache-read = 1', 'unknown key. Did you mean "cache_read"?'],
  [
    '[scopes.a.prices.m]\ninput = 1',
    'scopes.a.prices: unknown key. It belongs outside any scope, as [prices."MODEL"].',
  ],
  ['[runner]\nsandbox = "docker"', 'runner.sandbox: "docker" is not one of host, container, none.'],
  ['\n[scopes.a]\nevery = 5m', 'my.toml:3:'],
])('%j is refused with its place and cause', ([toml, message]) => {
  expect(() => parse(toml)).toThrow(usage(message));
});

test('a token pasted in place of its variable is not repeated', () => {
  expect(() => parse('hosts.h.token_env = "secret-value"')).toThrow(
    expect.objectContaining({ message: 'my.toml: hosts.h.token_env: expected the name of an environment variable' }),
  );
});

test('another encoding is named as the cause', () => {
  expect(() => parse(Buffer.from('\uFEFF[scopes.a]', 'utf16le'))).toThrow(usage('my.toml is not UTF-8 text'));
});

test('the size limit is exact', () => {
  expect(parse('#'.repeat(CONFIG_LIMIT))).toEqual({});
  expect(() => parse('#'.repeat(CONFIG_LIMIT + 1))).toThrow(usage('my.toml is larger than 512 KiB'));
});

test('a named file must exist', async () => {
  await expect(readConfigFile('absent.toml')).rejects.toEqual(usage('Cannot read absent.toml'));
});

test('a command of several lines is the same with Windows line ends', () => {
  const toml = '[scopes.core]\r\nverify = """\r\nnpm test\r\nnpm run lint"""\r\n';
  const { settings } = parseConfigFile('sluice.toml', Buffer.from(toml));
  expect(settings.scopes.core.verify).toBe('npm test\nnpm run lint');
});
