// Stores an applied config.
import { sql } from 'drizzle-orm';
import { millis } from '../protocol/duration.ts';
import { addressesOf } from '../protocol/hosts.ts';
import { namedKeys } from '../protocol/keys.ts';
import type { Config, RunOptions, ScopeSettings } from '../protocol/settings.ts';
import { maxParallel } from '../protocol/stages.ts';
import { recallJobs } from './admission.ts';
import { each, type Ledger, type Statement } from './ledger.ts';
import { type HostRow, hosts, scopes, UNRESOLVED } from './schema.ts';
import { beginRun, forgetBackoffs } from './scopes.ts';
import { wakeHeld, wakeNamed, wakeScopePulls } from './waking.ts';

export interface CheckedConfig {
  config: Config;
  options: RunOptions | undefined;
  hosts: Pick<HostRow, 'origin' | 'forge' | 'tokenVariable' | 'fingerprint' | 'login' | 'writeIntervalMs'>[];
  /** The trusted owners, by origin. */
  owners: Record<string, string[]>;
}

/** Every host that any config has had. */
export const readHosts = ({ db }: Ledger): Promise<HostRow[]> => db.select().from(hosts);

/** A renamed scope is known by its repositories. The second statement follows one that is renamed again. */
const FIND_SUCCESSORS = [
  sql`UPDATE scopes SET successor = coalesce((SELECT later.name FROM repos CROSS JOIN scopes later CROSS JOIN sources
    WHERE repos.scope = scopes.name AND later.active AND sources.scope = later.name AND sources.origin = repos.origin
      AND sources.owner = lower(repos.owner) AND sources.name IN (lower(repos.name), '*')), successor) WHERE NOT active`,
  sql`UPDATE scopes SET successor = later.successor FROM scopes later
    WHERE later.name = scopes.successor AND later.successor IS NOT NULL`,
];

export async function storeConfig(ledger: Ledger, checked: CheckedConfig, now: number): Promise<void> {
  const names = Object.keys(checked.config.scopes);
  await ledger.batch([
    ledger.db.update(hosts).set({ active: false }),
    ...checked.hosts.map(({ origin, forge, tokenVariable, fingerprint, login, writeIntervalMs }) => {
      const set = { active: true, forge, tokenVariable, fingerprint, login, writeIntervalMs, pausedUntil: 0 };
      return ledger.db
        .insert(hosts)
        .values({ origin, ...set })
        .onConflictDoUpdate({ target: hosts.origin, set });
    }),
    sql`UPDATE scopes SET active = 0 WHERE name NOT IN ${each(names)}`,
    sql`DELETE FROM sources WHERE scope NOT IN ${each(names)}`,
    ...Object.entries(checked.config.scopes).flatMap(([name, scope]) => storeScope(ledger, name, scope, checked, now)),
    ...FIND_SUCCESSORS,
    sql`UPDATE repos SET listed = 0 WHERE listed AND source_id NOT IN (SELECT id FROM sources)`,
    sql`UPDATE repos SET read = 0, pass = NULL, leased_at = 0 WHERE listed`,
    sql`DELETE FROM people`,
    ...recallJobs(sql`1`, now),
  ]);
}

function storeScope(
  { db }: Ledger,
  name: string,
  scope: ScopeSettings,
  { config, options, owners }: CheckedConfig,
  now: number,
): Statement[] {
  const { repos: _, ...settings } = scope;
  const everyMs = millis(settings.every);
  const only = options?.only ? namedKeys(options).map((key) => key.toLowerCase()) : null;
  const set = {
    active: true,
    successor: null,
    settings,
    maxParallel: maxParallel(settings),
    everyMs,
    trustedOwners: owners,
    trustedUsers: config.trusted_users,
    prices: config.prices,
    appliedAt: now,
    foreground: options !== undefined,
    startLimit: options?.limit ?? null,
    force: options?.force ?? false,
    dryRun: options?.dryRun ?? false,
    only,
    cycle: 1,
    polledThrough: null,
    refreshAt: now + everyMs,
  };
  const rows = addressesOf(scope.repos).map((each) => [each.origin, each.owner.toLowerCase(), each.name.toLowerCase()]);
  const entries = sql`SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(${JSON.stringify(rows)})`;
  return [
    // `apply` leaves a scope stopped if a person stopped it, but not if a drain did so as it ended.
    beginRun(name, now, options ? sql`1` : sql`foreground`),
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
