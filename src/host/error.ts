export type HostFault =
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

/** The only error that a tracker or a forge throws. Adapters do not retry; the caller decides by `fault`. */
export class HostError extends Error {
  readonly fault: HostFault;
  /** When a rate limit ends. */
  readonly retryAt: number | null;

  constructor(fault: HostFault, message: string, retryAt: number | null = null) {
    super(message);
    this.fault = fault;
    this.retryAt = retryAt;
  }
}

export const hasFault = (error: unknown, ...faults: HostFault[]): error is HostError =>
  error instanceof HostError && faults.includes(error.fault);

/** Trying again would get the same answer. */
export const isPermanent = (error: unknown): error is HostError =>
  hasFault(error, 'forbidden', 'not-found', 'rejected');
