// What the gateway must know about one provider's wire format: what a request may ask for, and what a reply cost.
import * as z from 'zod';

/** What one model did in one call. */
export interface Counts {
  /** Where it is not the call's own model, as for an adviser. */
  model?: string;
  /** All of it, with what was read from the cache or written to it. */
  input: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour?: number;
  output: number;
  searches?: number;
}

/** What one event of a reply tells. A reply that is not streamed is one event. */
export interface Progress {
  model?: string | null;
  /** In the provider's own fields. Each replaces the field of that name in earlier events. */
  usage?: Record<string, unknown> | null;
  /** The usage is complete. */
  final?: boolean;
  /** Characters of output. */
  generated?: number;
  /** Web searches that the usage leaves out. */
  searches?: number;
  /** The provider gave up, with these fields of an error. */
  error?: Record<string, unknown> | null;
}

export interface Format {
  /** Fails, with the reason as its message, if the provider would reach other hosts or the account's data for it. */
  request: z.ZodType<{ model?: string | null; searches?: number }>;
  event: z.ZodType<Progress>;
  counts: z.ZodType<Counts[]>;
  /** The status and error after which this format's harnesses stop asking. */
  outOfBudget: { status: number; type: string };
}

export const PAYMENT_REQUIRED = { status: 402, type: 'billing_error' };

export const count = z.int().nonnegative().catch(0);
export const length = z
  .string()
  .transform((text) => text.length)
  .catch(0);
export const name = z.string().nullish().catch(null);
export const Fields = z.record(z.string(), z.unknown()).nullish().catch(null);

/** A field of a request that must be missing or empty. */
export const refused = (why: string): z.ZodType =>
  z
    .unknown()
    .refine((value) => !value || (Array.isArray(value) && value.length === 0), why)
    .optional();

export const FETCHES = 'the provider would fetch an address';
export const STORED = "it names data that is stored in the provider's account";

/** The kind of a tool. Providers keep adding tools that they run themselves, so only known ones pass. */
export const toolType = (allowed: RegExp): z.ZodString =>
  z.string().regex(allowed, { error: ({ input }) => `the provider would run the tool ${JSON.stringify(input)}` });

/** A file or picture that comes with the request, and not by its address. */
export const inline = z
  .string()
  .refine((text) => text.startsWith('data:') || !text.slice(0, 100).includes(':'), FETCHES)
  .nullish();

/** For a field that holds either plain text or a list of parts. */
export const parts = <Part extends z.ZodType>(part: Part): z.ZodType =>
  z
    .preprocess((value) => (typeof value === 'object' && value !== null ? [value].flat() : []), z.array(part))
    .optional();
