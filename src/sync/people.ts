// Who is trusted in a repository: those with write access, and `trusted_users`.
import type { RepoContext } from '../ledger/context.ts';
import { readAccess, storeAccess } from '../ledger/people.ts';
import { MINUTE } from '../protocol/duration.ts';
import type { Invocation } from '../runtime/invocation.ts';

/** How long someone whose access was taken away, or just given, may be misjudged. */
const REMEMBER_MS = 5 * MINUTE;

/** The tracker or the forge on which the people acted. */
interface Authority {
  canWrite(login: string): Promise<boolean>;
}

export async function trustedAmong(
  run: Invocation,
  { repo, host, scope }: RepoContext,
  authority: Authority,
  logins: string[],
): Promise<(login: string) => boolean> {
  const { ledger, now } = run;
  const trusted = new Set([host.login, ...scope.trustedUsers].map((login) => login.toLowerCase()));
  const unknown = new Set(logins.map((login) => login.toLowerCase()).filter((login) => !trusted.has(login)));
  const isTrusted = (login: string): boolean => trusted.has(login.toLowerCase());
  if (unknown.size === 0) return isTrusted;

  for (const { login, canWrite } of await readAccess(ledger, repo.id, [...unknown], now - REMEMBER_MS)) {
    unknown.delete(login);
    if (canWrite) trusted.add(login);
  }
  const asked: [string, boolean][] = [];
  try {
    for (const login of unknown) {
      const canWrite = await authority.canWrite(login);
      asked.push([login, canWrite]);
      if (canWrite) trusted.add(login);
    }
  } finally {
    // A thread with more people than one invocation can ask about is finished by the next.
    if (asked.length > 0) await storeAccess(ledger, repo.id, asked, now);
  }
  return isTrusted;
}

export async function onlyTrusted<Item extends { author: string }>(
  run: Invocation,
  context: RepoContext,
  authority: Authority,
  items: Item[],
): Promise<Item[]> {
  const isTrusted = await trustedAmong(
    run,
    context,
    authority,
    items.map(({ author }) => author),
  );
  return items.filter(({ author }) => isTrusted(author));
}
