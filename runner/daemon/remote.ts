import { MINUTE } from '../../src/protocol/duration.ts';
import type { Lease } from '../../src/protocol/job.ts';
import type { Remote } from '../workspace/remote.ts';
import type { Context } from './context.ts';

/** An App's token is replaced while it still has long enough for a slow fetch. */
const RENEW_BEFORE_MS = 20 * MINUTE;

/** How one lease reaches its repository: an App's token, else the machine's token, else the machine's git credentials. */
export class Access {
  readonly #context: Context;
  readonly #lease: Lease;
  #issued: { token: string | null; expiresAt: number | null } | null = null;
  /** Every App token that it has used, for redaction. */
  readonly tokens: string[] = [];

  constructor(context: Context, lease: Lease) {
    this.#context = context;
    this.#lease = lease;
  }

  /** A push asks for a `fresh` token, since a wrong clock on this machine could hide that the old one has expired. */
  async remote({ fresh = false } = {}): Promise<Remote> {
    const { job, token, spec } = this.#lease;
    const expiring = (this.#issued?.expiresAt ?? Infinity) < Date.now() + RENEW_BEFORE_MS;
    if (spec.repo.forge === 'github' && (!this.#issued || expiring || (fresh && this.#issued.token))) {
      this.#issued = await this.#context.client('gitToken', { job, token });
      if (this.#issued.token) this.tokens.push(this.#issued.token);
    }
    return {
      url: spec.repo.cloneUrl,
      token: this.#issued?.token ?? this.#context.gitTokens[spec.repo.tokenVariable] ?? null,
    };
  }
}
