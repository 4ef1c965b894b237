import { HostError } from '../host/error.ts';
import type { Credential } from '../host/host.ts';
import { isSluiceSecret } from '../protocol/credentials.ts';
import type { Host } from '../protocol/hosts.ts';
import type { Env } from './env.ts';

export type HostAccess = Pick<Host, 'origin' | 'forge' | 'tokenVariable'>;

export function credentialFor(env: Env, { origin, forge, tokenVariable }: HostAccess): Credential {
  const { GITHUB_APP_ID: appId, GITHUB_APP_PRIVATE_KEY: privateKey } = env;
  if (forge === 'github' && tokenVariable === 'GITHUB_TOKEN' && appId && privateKey) return { appId, privateKey };
  // A config must not be able to send Sluice's own secrets to a host of its choosing.
  const token: unknown = isSluiceSecret(tokenVariable) ? null : Reflect.get(env, tokenVariable);
  if (typeof token === 'string' && token.trim() !== '') return { token: token.trim() };
  throw new HostError('unauthorized', `There is no token for ${origin}. Set ${tokenVariable}.`);
}
