// Applies a config: first everything that could refuse it, then one batch.

import { sha256 } from 'hono/utils/crypto';
import { HostError } from '../host/error.ts';
import type { Identity } from '../host/host.ts';
import { readHosts, storeConfig } from '../ledger/config.ts';
import type { HostRow } from '../ledger/schema.ts';
import { formatRepoAddress, GITHUB_ORIGIN } from '../protocol/address.ts';
import { addressesOf, type Host, hostsOf, nameItsOwn, sharedTokenProblem } from '../protocol/hosts.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Config, RunOptions } from '../protocol/settings.ts';
import { sameName } from '../protocol/text.ts';
import { credentialFor } from '../runtime/credentials.ts';
import type { Invocation } from '../runtime/invocation.ts';

interface CheckedHost extends Host, Identity {
  fingerprint: string;
}

export async function applyConfig(run: Invocation, config: Config, options: RunOptions | undefined): Promise<void> {
  const { ledger, now } = run;
  const wanted = hostsOf(config);
  const problem = sharedTokenProblem(wanted) ?? overlap(config);
  if (problem) throw new Refusal('invalid', problem);
  // With owners named, an untrusted one is refused before any token leaves.
  if (config.trusted_owners.length > 0) requireTrusted(config, () => config.trusted_owners);

  const known = await readHosts(ledger);
  const checked = await Promise.all(wanted.map((host) => checkHost(run, host, known)));
  const owners = Object.fromEntries(
    checked.map((host) => [host.origin, config.trusted_owners.length > 0 ? config.trusted_owners : host.owners]),
  );
  requireTrusted(config, (origin) => owners[origin] ?? []);

  await storeConfig(ledger, { config, options, hosts: checked, owners }, now);
  run.pending.due = true;
  run.pending.signals.add('check');
}

function overlap(config: Config): string | null {
  const homes = new Map<string, string>();
  for (const [name, scope] of Object.entries(config.scopes)) {
    for (const repo of addressesOf(scope.repos).map(formatRepoAddress)) {
      const home = homes.get(repo.toLowerCase()) ?? name;
      if (home !== name) return `${repo} is in the scopes ${home} and ${name}. A repository belongs to one scope.`;
      homes.set(repo.toLowerCase(), name);
    }
  }
  return null;
}

function requireTrusted(config: Config, ownersOn: (origin: string) => string[]): void {
  for (const address of Object.values(config.scopes).flatMap(({ repos }) => addressesOf(repos))) {
    const owners = ownersOn(address.origin);
    if (owners.some((owner) => sameName(owner, address.owner))) continue;
    const remedy = `pass --trust ${address.owner} or add it to trusted_owners`;
    const why = owners.length === 0 ? ' The token may not ask whose it is, so no owner is trusted by default.' : '';
    throw new Refusal(
      'untrusted-owner',
      `${formatRepoAddress(address)} belongs to ${address.owner}, an untrusted owner.${why} To run its code, ${remedy}.`,
    );
  }
}

async function checkHost(run: Invocation, host: Host, known: HostRow[]): Promise<CheckedHost> {
  try {
    const fingerprint = (await sha256(JSON.stringify(credentialFor(run.env, host))))?.slice(0, 16) ?? '';
    const accepted = known.filter((each) => each.fingerprint === fingerprint).map(({ origin }) => origin);
    if (accepted.length > 0 && !accepted.includes(host.origin) && !host.named && host.origin !== GITHUB_ORIGIN)
      throw new Refusal(
        'invalid',
        `${host.tokenVariable} holds the token of ${accepted[0]}, so it is not sent to ${host.origin}. ${nameItsOwn(host)}`,
      );
    const { login, owners } = await run.forge(host).identity();
    // A token that may not ask for its login learns it from the first comment that it posts.
    const learnt = known.find((each) => each.origin === host.origin && each.fingerprint === fingerprint)?.login;
    return { ...host, fingerprint, login: login || (learnt ?? ''), owners };
  } catch (error) {
    if (!(error instanceof HostError)) throw error;
    const hint =
      error.fault === 'unauthorized' && !error.message.includes(host.tokenVariable)
        ? ` Check ${host.tokenVariable}.`
        : '';
    throw new Refusal('forge', `${error.message.replace(/\.?$/, '.')}${hint}`);
  }
}
