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

export interface Identity {
  /** The login that it posts as. Empty if the host will not tell. */
  login: string;
  /** The owners that it is trusted for by default. */
  owners: string[];
}

/** For a message about what a credential may do. */
export const accountName = ({ login }: Pick<Identity, 'login'>): string => login || "the token's account";

/** What a credential is, and what it can see. */
export interface Account {
  identity: () => Promise<Identity>;
  /** One page of an owner's repositories, private ones included. */
  repositories: (owner: string, page: string | null) => Promise<{ repositories: Repository[]; next: string | null }>;
}
