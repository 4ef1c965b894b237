import { deleteToken, listTokens, storeToken } from '../ledger/tokens.ts';
import { Refusal } from '../protocol/refusal.ts';
import { hashToken } from './auth.ts';
import type { Handlers } from './handler.ts';

export const tokenHandlers: Handlers<'tokens' | 'createToken' | 'revokeToken'> = {
  tokens: async ({ ledger }) => ({ tokens: await listTokens(ledger) }),

  async createToken({ ledger, now }, { name, replace }) {
    const token = `sluice_${(crypto.randomUUID() + crypto.randomUUID()).replaceAll('-', '')}`;
    if (!(await storeToken(ledger, { name, hash: await hashToken(token), createdAt: now }, replace)))
      throw new Refusal('conflict', `There is already a token named ${name}. Revoke it, or choose another name.`);
    return { token };
  },

  async revokeToken({ ledger, pending }, { name }) {
    if (!(await deleteToken(ledger, name)))
      throw new Refusal('not-found', `There is no token named ${name}. See: sluice token list`);

    pending.signals.add('check');
    return {};
  },
};
