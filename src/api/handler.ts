import type { Invocation } from '../runtime/invocation.ts';
import type { Input, Operation, Output } from '../protocol/endpoints.ts';

/** `caller` is the name of the token that was shown. */
export type Handlers<Names extends Operation = Operation> = {
  [Name in Names]: (run: Invocation, input: Input<Name>, caller: string) => Promise<Output<Name>>;
};
