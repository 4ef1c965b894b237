import * as z from 'zod';

export const REFUSAL_STATUS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  'untrusted-owner': 403,
  'not-found': 404,
  conflict: 409,
  'lease-void': 409,
  'too-large': 413,
  protocol: 426,
  internal: 500,
  forge: 502,
  unconfigured: 503,
} as const;

export type RefusalCode = keyof typeof REFUSAL_STATUS;

/** The body of every API error. */
export const RefusalBody = z.object({
  error: z.object({ code: z.enum(Object.keys(REFUSAL_STATUS) as RefusalCode[]), message: z.string() }),
});

/** An expected "no", thrown by the Worker's handlers and again by the client. Its message is for a person. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
    super(message);
    this.code = code;
  }
}

export const leaseVoid = (): Refusal => new Refusal('lease-void', 'This lease has ended or was taken over.');
