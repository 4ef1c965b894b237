// A host is a server that Sluice calls: a tracker, a forge, or both at once.
import type { ForgeKind } from '../protocol/vocabulary.ts';

export type Credential = { token: string } | { appId: string; privateKey: string };

export interface HostOptions {
  kind: ForgeKind;
  /** The web root, such as `https://github.com`. */
  origin: string;
  credential: Credential;
  /**
   * Every request goes through this, so that the caller can count them. An error of the caller's own class passes
   * through unchanged; the built-in ones are how a connection fails, and become an `outage`.
   */
  fetch: (input: string | URL | Request, init?: RequestInit) => Promise<Response>;
}

export interface Repository {
  id: number;
  owner: string;
  name: string;
  defaultBranch: string;
  cloneUrl: string;
  archived: boolean;
}

export type RepoName = Pick<Repository, 'owner' | 'name'>;

/** What a credential is, and what it can see. */
export interface Account {
  /** The login that it posts as, and the owners that it is trusted for by default. */
  identity: () => Promise<{ login: string; owners: string[] }>;
  /** One page of an owner's repositories, private ones included. */
  repositories: (owner: string, page: string | null) => Promise<{ repositories: Repository[]; next: string | null }>;
}
