// What one model call has used: as the provider reports it, or by estimate where its reply stops short of that.
import { SECOND } from '../../src/protocol/duration.ts';
import type { Counts, Format } from './formats/format.ts';
import type { ModelRequest } from './request.ts';

const CHARACTERS_PER_TOKEN = 4;
/** Reasoning is billed but not streamed, so only the time that it took shows it. */
const TOKENS_PER_SECOND = 50;
/** A long reply. A call under way is counted as if it will have one. */
const EXPECTED_OUTPUT = 8000;

/** What is needed to price a call. */
export interface Use {
  /** The provider's base URL. */
  provider: string;
  /** As the request named it, and as the reply did. */
  requested: string;
  answered: string | null;
  /** The provider's own usage fields, of which some choose a dearer rate. */
  usage: Record<string, unknown>;
  counts: Counts[];
}

export class Call {
  readonly #format: Format;
  readonly #provider: string;
  readonly #requested: string;
  readonly #estimatedInput: number;
  #answered: string | null = null;
  #usage: Record<string, unknown> = {};
  #final = false;
  #failed = false;
  #generated = 0;
  #searches: number;
  #sentAt = 0;
  #elapsedMs = 0;

  constructor(format: Format, provider: string, { body, model, searches }: ModelRequest) {
    this.#format = format;
    this.#provider = provider;
    this.#requested = model;
    this.#estimatedInput = Math.ceil(body.length / CHARACTERS_PER_TOKEN);
    this.#searches = searches;
  }

  sent(at: number): void {
    this.#sentAt = at;
  }

  /** The provider could not be reached, or answered with an error. Neither is billed. */
  fail(): void {
    this.#failed = true;
  }

  follow(event: unknown, at: number): void {
    const progress = this.#format.event.safeParse(event).data;
    if (!progress) return;
    // A closing event has null for the counts that it does not repeat.
    for (const [field, value] of Object.entries(progress.usage ?? {})) if (value !== null) this.#usage[field] = value;
    this.#answered = progress.model ?? this.#answered;
    this.#final ||= progress.final ?? false;
    this.#failed ||= progress.failed ?? false;
    this.#generated += progress.generated ?? 0;
    this.#searches += progress.searches ?? 0;
    if (!progress.failed) this.#elapsedMs = at - this.#sentAt;
  }

  /** What it has used if it ends now. */
  used(): Use {
    const unanswered = this.#failed && this.#generated === 0 && Object.keys(this.#usage).length === 0;
    return this.#use(unanswered ? [] : this.#counts(0));
  }

  /** What it is likely to have used by its end. */
  expected(): Use {
    return this.#use(this.#counts(EXPECTED_OUTPUT));
  }

  #counts(leastOutput: number): Counts[] {
    const [reported, ...others] = this.#format.counts.parse(this.#usage) as [Counts, ...Counts[]];
    const counts = { ...reported, searches: (reported.searches ?? 0) + this.#searches };
    if (this.#final) return [counts, ...others];
    const written = this.#generated / CHARACTERS_PER_TOKEN;
    const thought = Math.floor(this.#elapsedMs / SECOND) * TOKENS_PER_SECOND;
    const output = Math.ceil(Math.max(counts.output, written, thought, leastOutput));
    return [{ ...counts, input: counts.input || this.#estimatedInput, output }, ...others];
  }

  #use(counts: Counts[]): Use {
    const [provider, requested, answered] = [this.#provider, this.#requested, this.#answered];
    return { provider, requested, answered, usage: this.#usage, counts };
  }
}
