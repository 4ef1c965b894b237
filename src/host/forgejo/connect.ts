import { HostError } from '../error.ts';
import type { HostOptions } from '../host.ts';
import { Rest } from '../rest.ts';
import { PAGE_SIZE } from './pages.ts';

/** Forgejo and Gitea share one API. */
export const connectForgejo = ({ origin, credential, fetch }: HostOptions): Rest =>
  new Rest({
    fetch,
    baseUrl: `${origin}/api/v1`,
    headers: { accept: 'application/json' },
    pageSize: { limit: PAGE_SIZE },
    token: () =>
      'token' in credential
        ? Promise.resolve(credential.token)
        : Promise.reject(new HostError('unauthorized', `${origin} needs a token; a GitHub App works only on GitHub`)),
  });
