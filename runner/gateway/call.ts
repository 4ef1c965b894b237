// What one model call has used: as the provider reports it, or by estimate where its reply stops short of that.
import { estimateInput, estimateOutput } from './estimate.ts';
import type { Counts, Format } from './formats/format.ts';
import type { ModelRequest } from './request.ts';

/** A long reply. A call under way is counted as if it will have one. */
const EXPECTED_OUTPUT = 8000;
/** The errors in mid-stream that are about the request itself, as a 400 is. */
const BAD_REQUEST = /^invalid_|^context_length/i;

/** What is needed to price a call. */
export interface Use {
  /** The address that it went to. */
  provider: string;
  /** The model as the request named it, and as the reply did. */
  requested: string;
  answered: string | null;
  /** The provider's own usage fields, of which some choose a dearer rate. */
  usage: Record<string, unknown>;
  counts: Counts[];
}

export interface CallFailure {
  status: number;
  message: string;
}

export class Call {
  /** Set if the provider was not reached or gave an error. Unless it had begun to reply, that is not billed. */
  failure: CallFailure | null = null;
  /** The provider has reported all of its usage. */
  isComplete = false;
  readonly #format: Format;
  readonly #provider: string;
  readonly #request: ModelRequest;
  readonly #earlier: Buffer;
  #estimatedInput: Pick<Counts, 'input' | 'cacheRead'> | undefined;
  #answered: string | null = null;
  #usage: Record<string, unknown> = {};
  #generated = 0;
  #searches: number;
  #sentAt: number | null = null;
  #elapsedMs = 0;

  /** `earlier` is the body of the job's last call that was answered. */
  constructor(format: Format, provider: string, request: ModelRequest, earlier: Buffer) {
    this.#format = format;
    this.#provider = provider;
    this.#request = request;
    this.#earlier = earlier;
    this.#searches = request.searches;
  }

  sent(at: number): void {
    this.#sentAt = at;
  }

  follow(event: unknown, at: number): void {
    const progress = this.#format.event.safeParse(event).data;
    if (!progress) return;
    // A closing event has null for the counts that it does not repeat.
    for (const [field, value] of Object.entries(progress.usage ?? {})) if (value !== null) this.#usage[field] = value;
    this.#answered = progress.model ?? this.#answered;
    this.isComplete ||= progress.final ?? false;
    this.#generated += progress.generated ?? 0;
    this.#searches += progress.searches ?? 0;
    if (progress.error) this.failure = failureOf(progress.error);
    else this.#elapsedMs = at - (this.#sentAt ?? at);
  }

  /** What it has used if it ends now. */
  used(): Use {
    const hasReplied = this.#generated > 0 || Object.keys(this.#usage).length > 0;
    const isBilled = this.#sentAt !== null && (hasReplied || !this.failure);
    return this.#use(isBilled ? this.#counts(0) : []);
  }

  /** What it is likely to have used by its end. */
  expected(): Use {
    return this.#use(this.#counts(EXPECTED_OUTPUT));
  }

  #counts(leastOutput: number): Counts[] {
    const [reported, ...others] = this.#format.counts.parse(this.#usage) as [Counts, ...Counts[]];
    const counts = { ...reported, searches: (reported.searches ?? 0) + this.#searches };
    if (this.isComplete) return [counts, ...others];
    const input = counts.input > 0 ? {} : (this.#estimatedInput ??= estimateInput(this.#request.body, this.#earlier));
    const output = Math.max(counts.output, estimateOutput(this.#generated, this.#elapsedMs), leastOutput);
    return [{ ...counts, ...input, output }, ...others];
  }

  #use(counts: Counts[]): Use {
    const requested = this.#request.model;
    return { provider: this.#provider, requested, answered: this.#answered, usage: this.#usage, counts };
  }
}

function failureOf(error: Record<string, unknown>): CallFailure {
  const isBadRequest = [error.code, error.type, error.status].some((kind) => BAD_REQUEST.test(String(kind)));
  return { status: isBadRequest ? 400 : 500, message: JSON.stringify(error) };
}
