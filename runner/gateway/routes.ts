// The calls that the gateway passes on. Any other could store data, read the account's, or spend without being counted.
import { CHAT } from './formats/chat.ts';
import type { Format } from './formats/format.ts';
import { GEMINI } from './formats/gemini.ts';
import { MESSAGES } from './formats/messages.ts';
import { RESPONSES, SEARCH } from './formats/responses.ts';

export interface Route {
  format: Format;
  /** Where the path names it, and not the body. */
  model: string | undefined;
  /** Counting tokens costs nothing. */
  free: boolean;
}

/** What a harness may put between its base URL and the call, such as `/v1` or Azure's `/openai/deployments/NAME`. */
const PREFIX = String.raw`(/(api|openai|anthropic|v\d[a-z\d]*))*(/deployments/\w[\w.-]*)?`;
const MODEL = String.raw`(?<model>\w[\w.@-]*)`;
/** It may be an ARN, whose slash is escaped. */
const BEDROCK_MODEL = String.raw`(?<model>\w([\w:-]|\.(?!\.)|%3A|%2F)*)`;
const VERTEX = String.raw`/projects/[\w-]+/locations/[\w-]+/publishers/anthropic`;

const ROUTES = (
  [
    ['/messages(?<free>/count_tokens)?', MESSAGES],
    [`/model/${BEDROCK_MODEL}/(invoke|invoke-with-response-stream|(?<free>count-tokens))`, MESSAGES],
    [`${VERTEX}/models/((?<free>count-tokens)|${MODEL}):(rawPredict|streamRawPredict)`, MESSAGES],
    ['/responses(/compact)?', RESPONSES],
    ['/alpha/search', SEARCH],
    ['/chat/completions', CHAT],
    [`/models/${MODEL}:(generateContent|streamGenerateContent|(?<free>countTokens))`, GEMINI],
  ] as const
).map(([path, format]) => ({ pattern: new RegExp(`^${PREFIX}${path}$`), format }));

export function routeOf(path: string): Route | null {
  for (const { pattern, format } of ROUTES) {
    const groups = pattern.exec(path);
    if (!groups) continue;
    const { model, free } = groups.groups ?? {};
    return { format, model: model && decodeURIComponent(model), free: free !== undefined };
  }
  return null;
}
