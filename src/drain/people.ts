import { and, eq, sql } from 'drizzle-orm';
import type { RepoApi } from '../forge/forge.ts';
import type { Site } from '../ledger/cases.ts';
import { each } from '../ledger/ledger.ts';
import { people } from '../ledger/schema.ts';
import { MINUTE } from '../protocol/duration.ts';
import type { Invocation } from './invocation.ts';

/** How long someone whose access was taken away, or just given, may be misjudged. */
const REMEMBER_MS = 5 * MINUTE;

/** Which of these people are trusted in the repository: they have write access, or are in `trusted_users`. */
export async function trustedAmong(
  run: Invocation,
  site: Site,
  api: RepoApi,
  logins: string[],
): Promise<(login: string) => boolean> {
  const { ledger, now } = run;
  const repoId = site.repo.id;
  const trusted = new Set([site.host.login, ...site.scope.trustedUsers].map((login) => login.toLowerCase()));
  const unknown = new Set(logins.map((login) => login.toLowerCase()).filter((login) => !trusted.has(login)));
  const isTrusted = (login: string): boolean => trusted.has(login.toLowerCase());
  if (unknown.size === 0) return isTrusted;

  const fresh = sql`login IN ${each([...unknown])} AND checked_at > ${now - REMEMBER_MS}`;
  for (const { login, canWrite } of await ledger.db
    .select()
    .from(people)
    .where(and(eq(people.repoId, repoId), fresh))) {
    unknown.delete(login);
    if (canWrite) trusted.add(login);
  }
  const asked: [string, boolean][] = [];
  try {
    for (const login of unknown) {
      const canWrite = await api.canWrite(login);
      asked.push([login, canWrite]);
      if (canWrite) trusted.add(login);
    }
  } finally {
    // A thread with more people than one invocation can ask about is finished by the next.
    if (asked.length > 0)
      await ledger.db.run(sql`INSERT OR REPLACE INTO people (repo_id, login, can_write, checked_at)
        SELECT ${repoId}, value ->> 0, value ->> 1, ${now} FROM json_each(${JSON.stringify(asked)})`);
  }
  return isTrusted;
}
