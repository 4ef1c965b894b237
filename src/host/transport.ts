// One HTTP exchange with a forge, and what its failure means.
import * as z from 'zod';
import { MINUTE, SECOND } from '../protocol/duration.ts';
import { clip, messageOf, oneLine } from '../protocol/text.ts';
import { HostError, type HostFault } from './error.ts';
import type { HostOptions } from './host.ts';

const TIMEOUT_MS = 30 * SECOND;
const DETAIL_LIMIT = 200;

/** A reply that was not a success. */
export class StatusError extends HostError {
  readonly status: number;
  /** The forge's own words. */
  readonly detail: string;
  /** Where a redirect points. */
  readonly location: URL | null;

  constructor(method: string, url: string, { status, headers }: Response, detail: string) {
    const { host, origin, pathname } = new URL(url);
    const location = status < 400 ? URL.parse(headers.get('location') ?? '', url) : null;
    const leaves = location !== null && location.origin !== origin;
    const retryAt = limitEnd(status, headers, detail);
    const why = leaves ? `it redirects to ${location.origin}` : detail;
    const message = `${host} answered ${status} to ${method} ${pathname}${why && `: ${why}`}`;
    super(retryAt !== null ? 'rate-limited' : leaves ? 'rejected' : faultOf(status), message, retryAt);
    this.status = status;
    this.detail = detail;
    this.location = location;
  }
}

export const answered = (error: unknown, ...statuses: number[]): error is StatusError =>
  error instanceof StatusError && error.fault !== 'rate-limited' && statuses.includes(error.status);

/** Null in place of the error, if the forge answers with one of these statuses. */
export async function unless<Value>(statuses: number[], call: Promise<Value>): Promise<Value | null> {
  try {
    return await call;
  } catch (error) {
    if (answered(error, ...statuses)) return null;
    throw error;
  }
}

function faultOf(status: number): HostFault {
  if (status < 400) return 'moved';
  if (status === 401) return 'unauthorized';
  // Forgejo answers 423 for an archived repository.
  if (status === 403 || status === 423) return 'forbidden';
  if (status === 404 || status === 410) return 'not-found';
  return status >= 500 || status === 408 ? 'outage' : 'rejected';
}

function limitEnd(status: number, headers: Headers, detail: string): number | null {
  const wait = Number(headers.get('retry-after')) * SECOND;
  const spent = headers.get('x-ratelimit-remaining') === '0';
  const limited = status === 429 || (status === 403 && (spent || wait > 0 || /rate limit/i.test(detail)));
  // GitHub says this, with a 422, when content is created too fast.
  if (!limited && !detail.includes('was submitted too quickly')) return null;
  if (wait > 0) return Date.now() + wait;
  return (spent && Number(headers.get('x-ratelimit-reset')) * SECOND) || Date.now() + MINUTE;
}

const Reason = z.union([
  z.string(),
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ field: z.string(), code: z.string() }).transform(({ field, code }) => `${field} ${code}`),
]);
const Complaint = z.object({ message: z.string(), errors: z.array(Reason).catch([]) });

/** Empty unless the forge itself spoke: a proxy's error page is no use to anyone. */
function complaintIn(body: string): string {
  try {
    const { message, errors } = Complaint.parse(JSON.parse(body));
    return [message, ...errors].join(': ');
  } catch {
    return '';
  }
}

/** The runtimes report a broken connection with their built-in errors; any other class is the caller's own. */
const isNetworkError = (error: unknown): error is Error =>
  error instanceof DOMException ||
  error instanceof TypeError ||
  (error instanceof Error && error.constructor === Error);

interface Exchange {
  url: string;
  init: RequestInit;
  /** Kept out of error messages; Gitea repeats a token that it does not know. */
  secret: string;
  read?: (response: Response) => Promise<string>;
}

/** Resolves once a success or a 304 has been read to its end. Never follows a redirect. */
export async function exchange(
  fetch: HostOptions['fetch'],
  { url, init, secret, read = (response) => response.text() }: Exchange,
): Promise<{ response: Response; text: string }> {
  const printable = (words: string): string => clip(oneLine(words.replaceAll(secret, '[token]')), DETAIL_LIMIT);
  // A timer that can be cleared, since a pending one keeps a Worker's invocation alive.
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new DOMException('the request timed out', 'TimeoutError')), TIMEOUT_MS);
  try {
    const response = await fetch(url, { ...init, redirect: 'manual', signal: limit.signal });
    const text = await read(response);
    if (response.ok || response.status === 304) return { response, text };
    throw new StatusError(init.method ?? 'GET', url, response, printable(complaintIn(text)));
  } catch (error) {
    if (!isNetworkError(error)) throw error;
    throw new HostError(
      'outage',
      `No answer from ${new URL(url).host}: ${printable(messageOf(error.cause ?? '') || error.message)}`,
    );
  } finally {
    clearTimeout(timer);
  }
}
