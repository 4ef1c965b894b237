// The dashboard reads and acts only through the API's own operations.
import * as z from 'zod';
import { handlers } from '../api/handlers.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { endpoints, type Input, type Operation, type Output, type Request } from '../protocol/endpoints.ts';
import { Refusal } from '../protocol/refusal.ts';
import { printable } from '../protocol/display.ts';

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new Refusal('invalid', z.prettifyError(parsed.error));
  return parsed.data;
}

export function call<Name extends Operation>(run: Invocation, name: Name, input: Request<Name>): Promise<Output<Name>> {
  return handlers[name](run, parse(endpoints[name].input, input) as Input<Name>, 'admin');
}

/** The operation's answer, with every string in it fit to show. */
export async function read<Name extends Operation>(
  run: Invocation,
  name: Name,
  input: Request<Name>,
): Promise<Output<Name>> {
  const json = JSON.stringify(await call(run, name, input));
  return JSON.parse(json, (_, value: unknown) =>
    typeof value === 'string' ? printable(value) : value,
  ) as Output<Name>;
}
