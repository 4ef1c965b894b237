// Who is trusted in a repository: those with write access, `trusted_users`, and Sluice itself.
import { isSigned } from '../backlog/markers.ts';
import type { RepoContext } from '../ledger/context.ts';
import { readAccess, storeAccess } from '../ledger/people.ts';
import { MINUTE } from '../protocol/duration.ts';
import { sameName } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';

/** How long someone whose access was taken away, or just given, may be misjudged. */
const REMEMBER_MS = 5 * MINUTE;

/**
 * Every CI job of a repository acts as one of these, also a job that a stranger sets off, such as one that labels new
 * issues. So when Sluice runs as one, only what it has signed is taken to be its own.
 */
const SHARED_ACCOUNTS = ['github-actions[bot]', 'forgejo-actions', 'gitea-actions'];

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
  const own = host.login === '' || SHARED_ACCOUNTS.includes(host.login) ? [] : [host.login];
  const trusted = new Set([...own, ...scope.trustedUsers].map((login) => login.toLowerCase()));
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

interface Authored {
  author: string;
  body: string;
  /** For a comment, the ledger whose signature ends it. */
  ledger?: string | null;
}

const isBySluice = ({ author, body, ledger }: Authored, login: string): boolean =>
  login !== '' && sameName(author, login) && (ledger === undefined ? isSigned(body) : ledger !== null);

export async function onlyTrusted<Item extends Authored>(
  run: Invocation,
  context: RepoContext,
  authority: Authority,
  items: Item[],
): Promise<Item[]> {
  const { login } = context.host;
  const others = items.filter((item) => !isBySluice(item, login)).map(({ author }) => author);
  const isTrusted = await trustedAmong(run, context, authority, others);
  return items.filter((item) => isBySluice(item, login) || isTrusted(item.author));
}
