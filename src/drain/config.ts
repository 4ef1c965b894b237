// Applies a config: first everything that could refuse it, then one batch.
import { sql, type SQLWrapper } from 'drizzle-orm';
import { sha256 } from 'hono/utils/crypto';
import { ForgeError } from '../forge/error.ts';
import { recallJobs } from '../ledger/admission.ts';
import { each, type Ledger } from '../ledger/ledger.ts';
import { beginRun, forgetBackoffs } from '../ledger/runs.ts';
import { type HostRow, hosts, scopes, UNRESOLVED } from '../ledger/schema.ts';
import { wakeHeld, wakeNamed, wakeScopePulls } from '../ledger/waking.ts';
import { formatRepoAddress, GITHUB_ORIGIN, parseRepoAddress, type RepoAddress } from '../protocol/address.ts';
import { millis } from '../protocol/duration.ts';
import { type Host, hostsOf, nameItsOwn, sharedTokenProblem } from '../protocol/hosts.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Config, RunOptions, ScopeSettings } from '../protocol/settings.ts';
import { maxParallel } from '../protocol/stages.ts';
import { sameName } from '../protocol/text.ts';
import { credentialFor } from './credentials.ts';
import type { Invocation } from './invocation.ts';

interface Greeted extends Host {
  fingerprint: string;
  login: string;
  owners: string[];
}

export async function applyConfig(run: Invocation, config: Config, options: RunOptions | undefined): Promise<void> {
  const { ledger, now } = run;
  const wanted = hostsOf(config);
  const problem = sharedTokenProblem(wanted) ?? overlap(config);
  if (problem) throw new Refusal('invalid', problem);
  // With owners named, an untrusted one is refused before any token leaves.
  if (config.trusted_owners.length > 0) requireTrusted(config, () => config.trusted_owners);

  const known = await ledger.db.select().from(hosts);
  const greeted = await Promise.all(wanted.map((host) => greet(run, host, known)));
  const owners = Object.fromEntries(
    greeted.map((host) => [host.origin, config.trusted_owners.length > 0 ? config.trusted_owners : host.owners]),
  );
  requireTrusted(config, (origin) => owners[origin] ?? []);

  const names = Object.keys(config.scopes);
  await ledger.batch([
    ledger.db.update(hosts).set({ active: false }),
    ...greeted.map(({ origin, forge, tokenVariable, fingerprint, login, writeIntervalMs }) => {
      const set = { active: true, forge, tokenVariable, fingerprint, login, writeIntervalMs, pausedUntil: 0 };
      return ledger.db
        .insert(hosts)
        .values({ origin, ...set })
        .onConflictDoUpdate({ target: hosts.origin, set });
    }),
    sql`UPDATE scopes SET active = 0 WHERE name NOT IN ${each(names)}`,
    sql`DELETE FROM sources WHERE scope NOT IN ${each(names)}`,
    ...Object.entries(config.scopes).flatMap(([name, scope]) =>
      storeScope(ledger, { name, scope, owners, users: config.trusted_users, options, now }),
    ),
    sql`UPDATE repos SET listed = 0 WHERE listed AND source_id NOT IN (SELECT id FROM sources)`,
    sql`UPDATE repos SET read = 0, pass = NULL, leased_at = 0 WHERE listed`,
    sql`DELETE FROM people`,
    ...recallJobs(sql`1`, now),
  ]);
  run.pending.due = true;
  run.pending.rings.add('check');
}

const addressesOf = ({ repos }: ScopeSettings): RepoAddress[] => repos.flatMap((repo) => parseRepoAddress(repo) ?? []);

function overlap(config: Config): string | null {
  const homes = new Map<string, string>();
  for (const [name, scope] of Object.entries(config.scopes)) {
    for (const repo of addressesOf(scope).map(formatRepoAddress)) {
      const home = homes.get(repo.toLowerCase()) ?? name;
      if (home !== name) return `${repo} is in the scopes ${home} and ${name}. A repository belongs to one scope.`;
      homes.set(repo.toLowerCase(), name);
    }
  }
  return null;
}

function requireTrusted(config: Config, ownersOn: (origin: string) => string[]): void {
  for (const address of Object.values(config.scopes).flatMap(addressesOf)) {
    if (ownersOn(address.origin).some((owner) => sameName(owner, address.owner))) continue;
    const remedy = `pass --trust ${address.owner} or add it to trusted_owners`;
    throw new Refusal(
      'untrusted-owner',
      `${formatRepoAddress(address)} belongs to ${address.owner}, an untrusted owner. To run its code, ${remedy}.`,
    );
  }
}

async function greet(run: Invocation, host: Host, known: HostRow[]): Promise<Greeted> {
  try {
    const fingerprint = (await sha256(JSON.stringify(credentialFor(run.env, host))))?.slice(0, 16) ?? '';
    const accepted = known.filter((each) => each.fingerprint === fingerprint).map(({ origin }) => origin);
    if (accepted.length > 0 && !accepted.includes(host.origin) && !host.named && host.origin !== GITHUB_ORIGIN)
      throw new Refusal(
        'invalid',
        `${host.tokenVariable} holds the token of ${accepted[0]}, so it is not sent to ${host.origin}. ${nameItsOwn(host)}`,
      );
    return { ...host, fingerprint, ...(await run.forge(host).identity()) };
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    const hint =
      error.fault === 'unauthorized' && !error.message.includes(host.tokenVariable)
        ? ` Check ${host.tokenVariable}.`
        : '';
    throw new Refusal('forge', `${error.message.replace(/\.?$/, '.')}${hint}`);
  }
}

interface ScopeUpdate {
  name: string;
  scope: ScopeSettings;
  owners: Record<string, string[]>;
  users: string[];
  options: RunOptions | undefined;
  now: number;
}

function storeScope({ db }: Ledger, { name, scope, owners, users, options, now }: ScopeUpdate): SQLWrapper[] {
  const { repos: _, ...settings } = scope;
  const everyMs = millis(settings.every);
  const only = options?.only?.map(({ repo, number }) => `${repo}#${number}`.toLowerCase()) ?? null;
  const set = {
    active: true,
    settings,
    maxParallel: maxParallel(settings),
    everyMs,
    trustedOwners: owners,
    trustedUsers: users,
    appliedAt: now,
    attended: options !== undefined,
    startLimit: options?.limit ?? null,
    force: options?.force ?? false,
    dryRun: options?.dryRun ?? false,
    only,
    cycle: 1,
    polledThrough: null,
    refreshAt: now + everyMs,
  };
  const rows = addressesOf(scope).map(({ origin, owner, name: repo }) => [
    origin,
    owner.toLowerCase(),
    repo.toLowerCase(),
  ]);
  const entries = sql`SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(${JSON.stringify(rows)})`;
  return [
    // A person's `stop` outlasts a new config. The end of a drain does not.
    beginRun(name, now, options ? sql`1` : sql`attended`),
    db
      .insert(scopes)
      .values({ name, runId: crypto.randomUUID(), runStartedAt: now, ...set })
      .onConflictDoUpdate({ target: scopes.name, set }),
    sql`DELETE FROM sources WHERE scope = ${name} AND (origin, owner, name) NOT IN (${entries})`,
    sql`INSERT INTO sources (scope, origin, owner, name) SELECT ${name}, * FROM (${entries}) WHERE 1
      ON CONFLICT DO UPDATE SET due_at = ${UNRESOLVED}, page = NULL`,
    ...forgetBackoffs(name),
    wakeScopePulls(name),
    wakeHeld(name),
    ...(only ? [wakeNamed(name, only)] : []),
  ];
}
