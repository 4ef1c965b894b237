export type ForgeFault =
  /** The credential is missing, wrong or expired. */
  | 'unauthorized'
  /** The credential may not do this. */
  | 'forbidden'
  | 'not-found'
  /** The repository has another name now. */
  | 'moved'
  /** The forge understood and said no. */
  | 'rejected'
  | 'rate-limited'
  /** A 5xx, a timeout, a dropped connection or an unreadable reply. A write may have happened. */
  | 'outage';

/** The only error that a forge throws. Adapters do not retry; the caller decides by `fault`. */
export class ForgeError extends Error {
  readonly fault: ForgeFault;
  /** When a rate limit ends. */
  readonly retryAt: number | null;

  constructor(fault: ForgeFault, message: string, retryAt: number | null = null) {
    super(message);
    this.fault = fault;
    this.retryAt = retryAt;
  }
}
