import pRetry from 'p-retry';
import { SECOND } from '../../../src/protocol/duration.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import type { EventView, ScopeView } from '../../../src/protocol/views.ts';
import { type Client, Unreachable } from '../../system/client.ts';
import { Failure } from '../../system/failure.ts';
import { eventPages } from '../paging.ts';
import type { Progress } from './progress.ts';
import { Transcript } from './transcript.ts';

/** A night's work must not end on one dropped connection. */
const RETRIES = 9;

const mayPass = (error: unknown): boolean =>
  error instanceof Unreachable || (error instanceof Refusal && error.code === 'internal');

export interface Watched {
  scope: string;
  /** The last event that is not news. */
  after: number;
  /** Which events are worth a line. */
  tells: (event: EventView) => boolean;
  /** Whether the agents' output is shown too. */
  transcribes: boolean;
}

/** Follows one scope, and shows what has happened in it since the last look. */
export class Watcher {
  readonly #client: Client;
  readonly #progress: Progress;
  readonly #watched: Watched;
  readonly #transcript: Transcript | null;
  #after: number;
  /** Whether any issue was dispatched, finished or parked while it watched. */
  sawWork = false;

  constructor(client: Client, progress: Progress, watched: Watched) {
    this.#client = client;
    this.#progress = progress;
    this.#watched = watched;
    this.#after = watched.after;
    this.#transcript = watched.transcribes ? new Transcript(client, progress.say) : null;
  }

  look(): Promise<ScopeView> {
    return pRetry(() => this.#look(), {
      retries: RETRIES,
      minTimeout: SECOND,
      factor: 1,
      shouldRetry: ({ error }) => mayPass(error),
    });
  }

  async #look(): Promise<ScopeView> {
    const { scope, tells } = this.#watched;
    const { scopes, lastEvent } = await this.#client('status', { scope });
    const [view] = scopes;
    if (!view) throw new Failure(`Scope ${scope} was removed from the Worker while it was being drained.`);
    await this.#transcript?.catchUp(view.running);
    if (lastEvent > this.#after) {
      for await (const events of eventPages(this.#client, { scope, after: this.#after })) {
        const news = events.filter(tells);
        await this.#transcript?.include(news);
        for (const event of news) this.#progress.event(event);
        this.sawWork ||= news.some(({ state, decision }) => state === 'dispatched' || decision !== null);
        this.#after = events.at(-1)?.id ?? this.#after;
      }
      this.#after = Math.max(this.#after, lastEvent);
    }
    this.#progress.show(view);
    return view;
  }
}
