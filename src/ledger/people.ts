// Who has write access, as a host last said.
import { sql } from 'drizzle-orm';
import { each, type Ledger } from './ledger.ts';
import { people } from './schema.ts';

export function readAccess(
  { db }: Ledger,
  repo: number,
  logins: string[],
  checkedAfter: number,
): Promise<{ login: string; canWrite: boolean }[]> {
  return db
    .select()
    .from(people)
    .where(sql`repo_id = ${repo} AND login IN ${each(logins)} AND checked_at > ${checkedAfter}`);
}

export async function storeAccess(
  { db }: Ledger,
  repo: number,
  answers: [login: string, canWrite: boolean][],
  now: number,
): Promise<void> {
  await db.run(sql`INSERT OR REPLACE INTO people (repo_id, login, can_write, checked_at)
    SELECT ${repo}, value ->> 0, value ->> 1, ${now} FROM json_each(${JSON.stringify(answers)})`);
}
