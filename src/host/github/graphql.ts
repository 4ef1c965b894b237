import * as z from 'zod';
import { MINUTE } from '../../protocol/duration.ts';
import { clip, oneLine } from '../../protocol/text.ts';
import { HostError, type HostFault } from '../error.ts';
import { parse, Rest, type Params } from '../rest.ts';

const Envelope = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().default(''), message: z.string() })).default([]),
});

const FAULTS: Record<string, HostFault> = {
  NOT_FOUND: 'not-found',
  FORBIDDEN: 'forbidden',
  INSUFFICIENT_SCOPES: 'forbidden',
  UNPROCESSABLE: 'rejected',
  RATE_LIMIT: 'rate-limited',
  RATE_LIMITED: 'rate-limited',
};

/** GraphQL reports its failures inside a 200. */
export async function graphql<Value>(
  { connection }: Rest,
  schema: z.ZodType<Value>,
  query: string,
  variables: Params,
): Promise<Value> {
  // On Enterprise Server it lives beside `/api/v3`, not under it.
  const root = new Rest({ ...connection, baseUrl: connection.baseUrl.replace(/\/v3$/, '') });
  const { data, errors } = await root.read(Envelope, 'POST /graphql', { query, variables });
  const [error] = errors;
  if (!error) return parse(schema, data);
  const fault = FAULTS[error.type] ?? 'outage';
  const retryAt = fault === 'rate-limited' ? Date.now() + MINUTE : null;
  throw new HostError(fault, `GitHub refused a query: ${clip(oneLine(error.message), 200)}`, retryAt);
}
