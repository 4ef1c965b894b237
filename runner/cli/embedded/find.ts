import { exemptFromProxy } from '../../system/proxy-variables.ts';
import { liveHolder, pathsIn } from './state.ts';
import { storedAdminToken } from './token.ts';

export interface Address {
  url: string;
  adminToken: string;
}

/** The embedded Worker at work in this state folder. A passive one does not count: it may close at any moment. */
export function findEmbedded(stateDir: string): Address | null {
  const paths = pathsIn(stateDir);
  const holder = liveHolder(paths);
  if (!holder || holder.passive) return null;
  exemptFromProxy(holder.url);
  return { url: holder.url, adminToken: storedAdminToken(paths) };
}
