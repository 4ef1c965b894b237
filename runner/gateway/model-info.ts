// The one call that passes without being inference. goose asks a LiteLLM proxy whether a model has a prompt cache, and
// uses none unless it is told so. The rest of that answer is the proxy's own configuration, and is left out.
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { MINUTE } from '../../src/protocol/duration.ts';
import { jsonOf } from '../system/json.ts';
import { send } from '../system/outbound.ts';
import type { Upstream } from './relay.ts';

export const MODEL_INFO = '/model/info';

const Model = z.object({
  model_name: z.string(),
  model_info: z.object({ max_input_tokens: z.number().nullish(), supports_prompt_caching: z.boolean().nullish() }),
});
const Models = z.object({ data: z.array(Model) }).catch({ data: [] });

export async function modelInfo({ url, headers, signal }: Upstream): Promise<z.infer<typeof Models>> {
  return Models.parse(jsonOf(await text(await send(url, { headers, signal, timeout: MINUTE }))));
}
