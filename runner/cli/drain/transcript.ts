import { issueName } from '../../../src/protocol/display.ts';
import type { EventView, JobView } from '../../../src/protocol/views.ts';
import type { Client } from '../../system/client.ts';
import { logPieces } from '../paging.ts';

interface Place {
  prefix: string;
  next: number;
  /** The start of a line whose end has not come yet. */
  unfinished: string;
  ended: boolean;
}

/** Shows the jobs' logs line by line as they grow. */
export class Transcript {
  readonly #client: Client;
  readonly #say: (line: string) => void;
  readonly #since = Date.now();
  readonly #places = new Map<number, Place>();

  constructor(client: Client, say: (line: string) => void) {
    this.#client = client;
    this.#say = say;
  }

  /** Finds jobs that began and ended between two looks. */
  async include(events: EventView[]): Promise<void> {
    for (const id of new Set(events.map(({ issueId }) => issueId))) {
      const { jobs } = await this.#client('story', { issue: `id:${id}` });
      await this.catchUp(jobs.filter(({ endedAt }) => endedAt !== null && endedAt >= this.#since));
    }
  }

  async catchUp(jobs: JobView[]): Promise<void> {
    for (const job of jobs.filter(({ id }) => !this.#places.has(id))) {
      this.#places.set(job.id, {
        prefix: `  ${issueName(job)} ${job.stage} | `,
        next: 0,
        unfinished: '',
        ended: false,
      });
    }
    for (const [job, place] of this.#places) if (!place.ended) await this.#read(job, place);
  }

  async #read(job: number, place: Place): Promise<void> {
    for await (const { text, next, ended } of logPieces(this.#client, job, place.next)) {
      const lines = (place.unfinished + text).split('\n');
      place.ended = ended && next === place.next;
      place.next = next;
      place.unfinished = place.ended ? '' : (lines.pop() ?? '');
      for (const line of lines.filter((each) => each.trim())) this.#say(place.prefix + line.trimEnd());
    }
  }
}
