import { openForge } from '../../src/forge/open.ts';
import type { HostOptions, Repository } from '../../src/host/host.ts';
import { keyPrefixOf } from '../../src/protocol/keys.ts';
import { openTracker } from '../../src/tracker/open.ts';

/** A git host's forge, each of whose repositories is also a tracker. */
export function openHost(options: HostOptions) {
  const forge = openForge(options);
  const repo = (repository: Pick<Repository, 'id' | 'owner' | 'name'>) => ({
    ...forge.repo(repository),
    ...openTracker(options, { keyPrefix: keyPrefixOf(repository) }),
  });
  return { ...forge, repo };
}

export type HostApi = ReturnType<ReturnType<typeof openHost>['repo']>;
