// One API request, from its address to its answer.
import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { authorise, callerOf, canSee, checkAppJwt } from './access.ts';
import { operationAt } from './openapi/description.ts';
import { validateReply, validateRequest } from './openapi/validate.ts';
import { graphql } from './routes/graphql.ts';
import { routes } from './routes/index.ts';
import type { Answer } from './routes/route.ts';
import { Denial, found, keyOf, type Hub, type Repo } from './state.ts';

const BY_ID = /^\/repositories\/(\d+)/;

function dispatch(
  hub: Hub,
  { method = '', headers, url: target = '' }: IncomingMessage,
  body: unknown,
  validate: boolean,
) {
  const url = new URL(target, hub.origin);
  if (!headers['user-agent']) throw new Denial(403, 'Please make sure your request has a User-Agent header');
  if (url.pathname === '/api/graphql') return graphql(hub, callerOf(hub, headers.authorization), body as never);

  const path = url.pathname.replace(/^\/api\/v3/, '').replace(BY_ID, (_, id) => {
    const { owner, name } = found(hub.repos.get(Number(id)));
    return `/repos/${owner}/${name}`;
  });
  const { id, operation, params: inPath } = operationAt(method, path);
  const params = { ...Object.fromEntries(url.searchParams), ...inPath };
  if (validate) validateRequest(operation, params, body);

  const [permission, handle] = routes[id]!;
  const caller = (permission === 'jwt' ? checkAppJwt : callerOf)(hub, headers.authorization);
  let repo: Repo | undefined;
  if (inPath.owner && inPath.repo) {
    const asked = keyOf(inPath.owner, inPath.repo);
    repo = found(hub.repos.get(found(hub.names.get(asked)).id));
    if (asked !== keyOf(repo.owner, repo.name) && (permission === 'jwt' || !repo.private || canSee(caller, repo))) {
      const location = url.href.replace(/\/repos\/[^/]+\/[^/?]+/, `/repositories/${repo.id}`);
      throw new Denial(method === 'GET' ? 301 : 307, 'Moved Permanently', { headers: { location } });
    }
    if (permission !== 'jwt') authorise(caller, repo, permission, method !== 'GET');
  }
  const answer = handle({ hub, caller, repo: repo!, url, params, body });
  if (validate) validateReply(operation, answer.status, answer.json);
  return answer;
}

export function answerApi(hub: Hub, request: IncomingMessage, sent: string, validate: boolean) {
  let answer: Answer;
  try {
    answer = dispatch(hub, request, sent ? JSON.parse(sent) : undefined, validate);
  } catch (error) {
    if (!(error instanceof Denial)) throw error;
    const { headers, errors } = error.extra;
    answer = { status: error.status, headers, json: { message: error.message, errors } };
  }
  const { status, headers = {}, json } = answer;
  const text = json === undefined ? '' : JSON.stringify(json);
  if (request.method !== 'GET' || status !== 200) return { status, headers, text };
  const etag = `W/"${createHash('sha1').update(text).digest('hex')}"`;
  if (request.headers['if-none-match'] === etag) return { status: 304, headers: { etag }, text: '' };
  return { status, headers: { ...headers, etag }, text };
}
