// Each step first looks at what the account has, so a deploy that stopped anywhere can simply be run again.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { MIGRATIONS, WORKER_BUNDLE } from '../../system/assets.ts';
import type { Program } from '../embedded/plan.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { pendingMigrations } from '../migrations.ts';
import { deployConfig } from './config.ts';
import { OUTPUT_FILE, unlessAbsent, type Wrangler, wranglerIn } from './wrangler.ts';

/** What a workers.dev host name, a database and a queue can all be called. */
const NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

const Named = z.array(z.object({ name: z.string() }));
const Databases = z.array(z.object({ name: z.string(), uuid: z.string() }));
const History = z.tuple([z.object({ results: Named })]);
const Uploaded = z.object({ type: z.literal('deploy'), targets: z.array(z.string()) });

export interface DeployOptions {
  name: string;
  secrets: Record<string, string>;
  /** Checks the upload and says what would be done, with no account and no network. */
  dryRun: boolean;
  say: (line: string) => void;
  /** Secrets that are set only if the Worker lacks them, as the admin token always is. */
  keep?: string[];
  /** Holds the Cloudflare login. This process's own by default. */
  env?: NodeJS.ProcessEnv;
  /** This package's own by default. */
  program?: Program;
}

export interface Deployed {
  /** Null after a dry run. */
  url: string | null;
  /** The given secrets that were not set, because the Worker's own value stands. */
  kept: string[];
}

export async function deployWorker(options: DeployOptions): Promise<Deployed> {
  const { name, say, env = process.env, program = { bundle: WORKER_BUNDLE, migrations: MIGRATIONS } } = options;
  if (!NAME.test(name)) {
    throw new Failure(
      `"${name}" cannot name a Worker: use up to 63 small letters, digits and inner dashes.`,
      EXIT.usage,
    );
  }
  const folder = mkdtempSync(join(tmpdir(), 'sluice-deploy-'));
  const configure = (databaseId?: string): void =>
    writeFileSync(join(folder, 'wrangler.toml'), deployConfig(name, program, databaseId));
  try {
    const wrangler = wranglerIn(folder, env);
    configure();
    if (options.dryRun) return await rehearse(wrangler, options);

    configure(await ensureDatabase(wrangler, options));
    await ensureQueue(wrangler, options);
    say('Migrating the ledger');
    await migrate(wrangler, name, program);
    say(`Uploading the Worker ${name}`);
    await wrangler(['deploy']);
    const url = addressIn(readFileSync(join(folder, OUTPUT_FILE), 'utf8'));
    // Until it has an admin token, a new Worker refuses every call.
    return { url, kept: await setSecrets(wrangler, options) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function rehearse(wrangler: Wrangler, { name, secrets, say }: DeployOptions): Promise<Deployed> {
  await wrangler(['deploy', '--dry-run']);
  say(`Would create the database and the queue ${name} if they are missing, and migrate the ledger`);
  say(`Would upload the Worker ${name}`);
  say(`Would set these secrets: ${Object.keys(secrets).join(', ') || 'none'}`);
  return { url: null, kept: [] };
}

/** Gives the database's id. */
async function ensureDatabase(wrangler: Wrangler, { name, say }: DeployOptions): Promise<string | undefined> {
  const find = async (): Promise<string | undefined> =>
    Databases.parse(JSON.parse(await wrangler(['d1', 'list', '--json']))).find((each) => each.name === name)?.uuid;
  const existing = await find();
  if (existing !== undefined) return existing;
  say(`Creating the database ${name}`);
  await wrangler(['d1', 'create', name]);
  return find();
}

async function ensureQueue(wrangler: Wrangler, { name, say }: DeployOptions): Promise<void> {
  if ((await unlessAbsent(wrangler(['queues', 'info', name]), `Queue "${name}" does not exist`)) !== null) return;
  say(`Creating the queue ${name}`);
  await wrangler(['queues', 'create', name]);
}

async function migrate(wrangler: Wrangler, name: string, { migrations }: Program): Promise<void> {
  await wrangler(['d1', 'migrations', 'apply', name, '--remote', '--force']);
  const answer = await wrangler([
    'd1',
    'execute',
    name,
    '--remote',
    '--json',
    '--command',
    'SELECT name FROM d1_migrations',
  ]);
  const applied = History.parse(JSON.parse(answer))[0].results.map((row) => row.name);
  const [missed] = pendingMigrations(migrations, applied);
  if (missed !== undefined) throw new Failure(`wrangler did not apply the migration ${missed}. Deploy again.`);
}

function addressIn(output: string): string {
  const entries = output.trim().split('\n');
  const targets = entries.flatMap((line) => Uploaded.safeParse(JSON.parse(line)).data?.targets ?? []);
  const url = targets.find((target) => target.startsWith('https://'));
  if (url === undefined) throw new Failure('The Worker has no workers.dev address. Enable one, and deploy again.');
  return url;
}

/** Gives the names of those that it left alone. Values go to wrangler on stdin, never to a command line or a file. */
async function setSecrets(wrangler: Wrangler, { secrets, keep = [], say }: DeployOptions): Promise<string[]> {
  const existing = Named.parse(JSON.parse(await wrangler(['secret', 'list', '--format', 'json'])));
  const kept = existing
    .map(({ name }) => name)
    .filter((name) => name in secrets && (name === 'SLUICE_ADMIN_TOKEN' || keep.includes(name)));
  const changes = Object.entries(secrets).filter(([name]) => !kept.includes(name));
  if (changes.length > 0) {
    say(`Setting the secrets ${changes.map(([name]) => name).join(', ')}`);
    await wrangler(['secret', 'bulk'], JSON.stringify(Object.fromEntries(changes)));
  }
  return kept;
}
