// A scripted model on loopback. The same script drives Claude Code, Codex and goose, natively or managed:
//
//   const model = await startModel([{ run: 'echo hi > a && git add a && git commit -m a' }, { finish: DONE }]);
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { type Content, sendAnthropic, sendChat, sendJson, sendOpenAi, type Tokens } from './model-wire.ts';

export const DONE = 'WARD-OUTCOME: done - Fixed it.\n\nIt went as planned.';

const CALLS = /\/(responses|messages|chat\/completions|alpha\/search|invoke-with-response-stream)$|:streamRawPredict$/;

/** What each reply costs, unless its step says otherwise. */
const TOKENS: Tokens = { input: 100, output: 20, cached: 0 };

export type Step = { tokens?: Partial<Tokens>; after?: () => Promise<unknown> } & (
  | /** Runs a shell command. */ { run: string }
  | /** Ends the turn. A native goal stays open. */ { say: string }
  | /** Ends the turn and any native goal. */ { finish: string }
  | /** Gives a JSON answer, the way that the harness takes one. */ { answer: unknown }
  | /** Runs JavaScript, which is how Codex's default model uses its tools. */ { code: string }
  | /** Calls one of the harness's own tools. */ { tool: string; input: unknown }
  | { status: number; error: Record<string, unknown>; headers?: Record<string, string> }
  | { hang: true }
);

/** Each conversation plays its steps in order, then repeats the last. A function picks them by the first request. */
export type Script = Step[] | ((first: ModelRequest) => Step[]);

export interface ModelRequest {
  /** `evaluator` is Claude Code judging its goal, `side` a title or the like, `search` Codex's. None uses up a step. */
  kind: 'agent' | 'evaluator' | 'side' | 'search';
  path: string;
  conversation: string;
  headers: IncomingHttpHeaders;
  body: { model: string; stream?: boolean } & Record<string, unknown>;
  /** The whole body as text, to search in. */
  text: string;
  tools: { name: string; namespace?: string }[];
}

export interface Model {
  url: string;
  requests: ModelRequest[];
  /** The agents' own requests. */
  calls(): ModelRequest[];
  /** Replaces the script, from its start, for new and old conversations alike. */
  play(script: Script): void;
  /** Replies that Claude Code's evaluator gives next. With none left, it says whether the last step was `finish`. */
  verdicts: Step[];
  close(): Promise<void>;
}

export async function startModel(script: Script = [{ finish: DONE }]): Promise<Model> {
  const conversations = new Map<string, { steps: Step[]; played: number; last?: Step; closedGoal?: boolean }>();

  function stepFor(request: ModelRequest): Step {
    if (request.kind === 'side') return { say: 'A title' };
    const known = conversations.get(request.conversation);
    if (request.kind === 'evaluator') {
      const ok = known?.last !== undefined && 'finish' in known.last;
      return model.verdicts.shift() ?? { answer: { ok, reason: ok ? 'It is finished.' : 'There is work left.' } };
    }
    const state = known ?? { steps: typeof script === 'function' ? script(request) : script, played: 0 };
    conversations.set(request.conversation, state);
    const step = state.steps[Math.min(state.played, state.steps.length - 1)]!;
    if ('finish' in step && !state.closedGoal && hasCodexGoal(request)) {
      state.closedGoal = true;
      return { tool: 'update_goal', input: { status: 'complete' } };
    }
    Object.assign(state, { played: state.played + 1, last: step, closedGoal: false });
    return step;
  }

  async function reply(request: ModelRequest, response: ServerResponse) {
    const { path } = request;
    model.requests.push(request);
    if (request.kind === 'search') return sendJson(response, 200, { output: 'Nothing was found.' });
    const step = stepFor(request);
    await step.after?.();
    if ('hang' in step) return;
    if ('status' in step) return sendJson(response, step.status, { type: 'error', error: step.error }, step.headers);
    const [content, tokens] = [contentOf(step, request), { ...TOKENS, ...step.tokens }];
    if (path.endsWith('/responses')) sendOpenAi(response, content, tokens);
    else if (path.endsWith('/completions')) sendChat(response, content as never, tokens, request.body);
    else sendAnthropic(response, content as never, tokens, { ...request.body, ...namedIn(path) });
  }

  const server = createServer((incoming, response) => {
    const path = new URL(incoming.url!, 'http://model').pathname;
    if (incoming.method !== 'POST' || !CALLS.test(path)) return sendJson(response, 404, {});
    readText(incoming)
      .then((text) => reply(requestOf(path, incoming.headers, text), response))
      .catch((error) => sendJson(response, 400, { error: { message: String(error) } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const model: Model = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    verdicts: [],
    calls: () => model.requests.filter((request) => request.kind === 'agent'),
    play(next) {
      script = next;
      conversations.clear();
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return model;
}

/** Bedrock and Vertex take the model from the path. */
function namedIn(path: string) {
  const [, bedrock, vertex] = /\/model\/([^/]+)\/|\/models\/([^:]+):/.exec(path) ?? [];
  return bedrock ? ({ model: bedrock, stream: 'bedrock' } as const) : vertex ? { model: vertex } : {};
}

function requestOf(path: string, headers: IncomingHttpHeaders, text: string): ModelRequest {
  const body = JSON.parse(text);
  const tools = (body.tools ?? []).flatMap(
    (tool) =>
      tool.tools?.map(({ name }) => ({ name, namespace: tool.name })) ?? {
        name: tool.name ?? tool.function?.name ?? tool.type,
      },
  );
  // goose numbers its sessions from 1 in every home, so its folder tells them apart.
  const conversation =
    headers['x-claude-code-agent-id'] ??
    headers['x-claude-code-session-id'] ??
    headers['thread-id'] ??
    /working directory: [^\\]+/i.exec(text)?.[0];
  const isSide = body.messages && tools.length === 0;
  const kind = !isSide ? 'agent' : body.output_config?.format?.schema?.properties?.ok ? 'evaluator' : 'side';
  return {
    kind: path.endsWith('/search') ? 'search' : kind,
    path,
    conversation: String(conversation),
    headers,
    body,
    text,
    tools,
  };
}

const hasCodexGoal = ({ tools, text }: ModelRequest) =>
  tools.some(({ name }) => name === 'update_goal') && text.includes('"name":"goal_objective"');

function contentOf(step: Exclude<Step, { hang: true } | { status: number }>, { tools }: ModelRequest): Content {
  const offered = (pattern: RegExp) => tools.find(({ name }) => pattern.test(name));
  const call = (tool: string, input: unknown) => ({
    tool,
    input,
    namespace: tools.find(({ name }) => name === tool)?.namespace,
  });
  if ('code' in step) return { code: step.code };
  if ('tool' in step) return call(step.tool, step.input);
  if ('run' in step) {
    const shell = offered(/^(bash|exec_command|(developer__)?shell)$/i)?.name ?? 'Bash';
    return call(shell, shell === 'exec_command' ? { cmd: step.run } : { command: step.run });
  }
  if ('answer' in step) {
    return offered(/^StructuredOutput$/)
      ? call('StructuredOutput', step.answer)
      : { text: JSON.stringify(step.answer) };
  }
  return { text: 'say' in step ? step.say : step.finish };
}
