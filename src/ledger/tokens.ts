// Runners' tokens, of which only hashes are kept.
import { eq } from 'drizzle-orm';
import type { Ledger } from './ledger.ts';
import { runners, tokens } from './schema.ts';

export const listTokens = ({ db }: Ledger): Promise<{ name: string; createdAt: number }[]> =>
  db.select({ name: tokens.name, createdAt: tokens.createdAt }).from(tokens).orderBy(tokens.name);

export const findToken = ({ db }: Ledger, hash: string): Promise<{ name: string } | undefined> =>
  db.select().from(tokens).where(eq(tokens.hash, hash)).get();

/** False if the name is taken and `replace` is not set. */
export async function storeToken(
  { db }: Ledger,
  token: typeof tokens.$inferInsert,
  replace: boolean,
): Promise<boolean> {
  const insert = db.insert(tokens).values(token);
  const stored = await (
    replace ? insert.onConflictDoUpdate({ target: tokens.name, set: token }) : insert.onConflictDoNothing()
  ).returning();
  return stored.length > 0;
}

/** Its runners are forgotten too. False if there is no such token. */
export async function deleteToken(ledger: Ledger, name: string): Promise<boolean> {
  const { db } = ledger;
  const [deleted = []] = await ledger.batch([
    db.delete(tokens).where(eq(tokens.name, name)).returning(),
    db.delete(runners).where(eq(runners.name, name)),
  ]);
  return deleted.length > 0;
}
