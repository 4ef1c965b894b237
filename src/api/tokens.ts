import { eq } from 'drizzle-orm';
import { runners, tokens } from '../ledger/schema.ts';
import { Refusal } from '../protocol/refusal.ts';
import { hashToken } from './auth.ts';
import type { Handlers } from './handler.ts';

export const tokenHandlers: Handlers<'tokens' | 'createToken' | 'revokeToken'> = {
  async tokens({ ledger }) {
    return {
      tokens: await ledger.db
        .select({ name: tokens.name, createdAt: tokens.createdAt })
        .from(tokens)
        .orderBy(tokens.name),
    };
  },

  async createToken({ ledger, now }, { name, replace }) {
    const token = `sluice_${(crypto.randomUUID() + crypto.randomUUID()).replaceAll('-', '')}`;
    const set = { hash: await hashToken(token), createdAt: now };
    const insert = ledger.db.insert(tokens).values({ name, ...set });
    const made = await (
      replace ? insert.onConflictDoUpdate({ target: tokens.name, set }) : insert.onConflictDoNothing()
    ).returning();
    if (made.length === 0)
      throw new Refusal('conflict', `There is already a token named ${name}. Revoke it, or choose another name.`);
    return { token };
  },

  async revokeToken({ ledger, pending }, { name }) {
    const revoked = await ledger.db.delete(tokens).where(eq(tokens.name, name)).returning();
    if (revoked.length === 0) throw new Refusal('not-found', `There is no token named ${name}. See: sluice token list`);
    await ledger.db.delete(runners).where(eq(runners.name, name));
    pending.rings.add('check');
    return {};
  },
};
