// The package registries that this machine uses. Sluice names none itself, and copies no credential.
import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { throughJobProcess } from './go-modules.ts';
import { type Network, openNetwork } from './network.ts';
import { findProgram, isDirect } from './paths.ts';
import type { SandboxOptions } from './sandbox.ts';

const FRESH_MS = 60 * 60 * 1000;
const URLS = /https?:\/\/[^\s"',|]+/g;
const VARIABLES = /^(npm_config_registry|COREPACK_NPM_REGISTRY|(PIP|UV)_(EXTRA_)?INDEX_URL|UV_DEFAULT_INDEX|GOPROXY)$/i;

/** The user's config files, and the lines of each that say where packages come from. */
const CONFIGS = [
  { paths: ['.npmrc'], keep: /^(@[\w.-]+:)?registry\s*=/ },
  { paths: ['.config/pip/pip.conf', '.pip/pip.conf'], keep: /^(\[|(extra-)?index[-_]url\s*=|trusted-host\s*=)/ },
  { paths: ['.cargo/config.toml'], keep: /^(\[|(replace-with|registry|index)\s*=)/ },
];

const GO_CONFIG = '.config/go/env';

/** Commands that print a package manager's addresses, its built-in defaults among them. */
const QUESTIONS = [
  'npm config get registry',
  'yarn config get registry',
  'echo "https://$(go env GOSUMDB)"',
  'python3 -m pip config list | grep index-url',
  `python3 -c 'from pip._internal.models.index import PyPI; print(PyPI.url, "https://" + PyPI.file_storage_domain)'`,
];

const Answers = z.object({ at: z.number(), hosts: z.array(z.string()) });

/** Points the job's package managers at the machine's registries, and opens a network that reaches them. */
export async function connectRegistries({ settings, needs, folders, stateDir }: SandboxOptions): Promise<{
  env: Record<string, string>;
  network: Network;
}> {
  const env = Object.fromEntries(
    Object.entries(process.env)
      .filter(([name]) => VARIABLES.test(name))
      .map(([name, value = '']) => [name, withoutCredentials(value)]),
  );
  const configs = await Promise.all(CONFIGS.flatMap(({ paths, keep }) => paths.map((path) => readConfig(path, keep))));
  for (const { path, text } of configs) if (hostsIn([text]).length > 0) await place(folders.home, path, text);
  const copies = configs.map(({ text }) => text);
  const goProxy = env.GOPROXY || (await configuredGoProxy());
  const hosts = [...needs.hosts, ...settings.allow_host, ...hostsIn([...Object.values(env), ...copies, goProxy])];
  if (env.GOPROXY) env.GOPROXY = throughJobProcess(goProxy);
  else if (goProxy) {
    // In a file, so that a job's own `go env -w` still counts. On macOS Go would look for it elsewhere.
    await place(folders.home, GO_CONFIG, `GOPROXY=${throughJobProcess(goProxy)}`);
    env.GOENV = join(folders.home, GO_CONFIG);
  }
  return { env, network: openNetwork(hosts, () => defaultHosts(stateDir), goProxy) };
}

/** The user's choice, or else Go's default. A machine that runs containers may have the file without Go. */
async function configuredGoProxy(): Promise<string> {
  const { text } = await readConfig(GO_CONFIG, /^GOPROXY=/);
  const chosen = /GOPROXY=(.*)$/.exec(text)?.[1];
  return chosen || (findProgram('go') ? withoutCredentials(await ask('go env GOPROXY')) : '');
}

async function readConfig(path: string, keep: RegExp): Promise<{ path: string; text: string }> {
  const lines = (await readOrEmpty(join(homedir(), path))).split('\n').map((line) => line.trim());
  return { path, text: withoutCredentials(lines.filter((line) => keep.test(line)).join('\n')) };
}

/** A home that an agent has used before may hold links to anywhere, so nothing there is followed or replaced. */
async function place(home: string, path: string, text: string): Promise<void> {
  const file = join(home, path);
  if (!isDirect(home, file) || existsSync(file)) return;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, `${text}\n`);
}

/** Asking takes about a second, so the answer is shared between jobs. */
async function defaultHosts(stateDir: string): Promise<string[]> {
  const file = join(stateDir, 'registries.json');
  const known = await readFile(file, 'utf8')
    .then((text) => Answers.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (known && Date.now() - known.at < FRESH_MS) return known.hosts;

  const hosts = hostsIn(await Promise.all([...QUESTIONS.map(ask), cargoIndexes()]));
  await writeFileAtomic(file, JSON.stringify({ at: Date.now(), hosts })).catch(() => {});
  return hosts;
}

/** A package manager that is not installed has nothing to say. No repository's config may colour the answer. */
function ask(question: string): Promise<string> {
  const options = { cwd: '/', timeout: 20_000, env: { ...process.env, COREPACK_ENABLE_NETWORK: '0' } };
  return execa('/bin/sh', ['-c', question], { ...options, extendEnv: false, reject: false }).then(
    ({ stdout }) => stdout,
  );
}

/** Cargo cannot be asked, but it keeps a folder named HOST-HASH for each index, which says where downloads are. */
async function cargoIndexes(): Promise<string> {
  const root = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'registry/index');
  const names = await readdir(root).catch(() => []);
  const described = names.map(async (name) => {
    const downloads = /"dl"\s*:\s*"([^"]+)"/.exec(await readOrEmpty(join(root, name, 'config.json')))?.[1];
    return downloads ? `https://${name.replace(/-\w+$/, '')} ${downloads}` : '';
  });
  return (await Promise.all(described)).join(' ');
}

function hostsIn(texts: string[]): string[] {
  const urls = (texts.join(' ').match(URLS) ?? []).flatMap((text) => URL.parse(text) ?? []);
  return [...new Set(urls.map((url) => `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`))];
}

function withoutCredentials(text: string): string {
  return text.replaceAll(/(?<=:\/\/)[^\s/]*@/g, '');
}

function readOrEmpty(path: string): Promise<string> {
  return readFile(path, 'utf8').catch(() => '');
}
