// Git over HTTP, by `git http-backend`.
import { spawn } from 'node:child_process';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { authorise, callerOf } from './access.ts';
import { dirOf, gitEnv } from './git.ts';
import { followBranches } from './pulls.ts';
import { Denial, found, keyOf, type Hub } from './state.ts';

const GIT_PATH = /^\/([^/]+)\/([^/]+?)(?:\.git)?\/(info\/refs|git-upload-pack|git-receive-pack)$/;

export async function serveGit(hub: Hub, request: IncomingMessage, response: ServerResponse) {
  const url = new URL(request.url!, hub.origin);
  const [, owner = '', name = '', action] = found(GIT_PATH.exec(url.pathname));
  const repo = found(hub.repos.get(found(hub.names.get(keyOf(owner, name))).id));
  const pushing = (url.searchParams.get('service') ?? action) === 'git-receive-pack';
  const { authorization } = request.headers;
  if (authorization && !/^basic /i.test(authorization)) throw new Denial(401, 'Git takes Basic credentials only');
  if (pushing || repo.private || authorization) authorise(callerOf(hub, authorization), repo, 'contents', pushing);

  // A push to a hidden ref is refused, which is what protection comes to for a client.
  const hidden = ['refs/pull', ...[...repo.rules.keys()].map((branch) => `refs/heads/${branch}`)];
  const backend = spawn('git', [...hidden.flatMap((ref) => ['-c', `receive.hideRefs=${ref}`]), 'http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      ...gitEnv(hub),
      GIT_PROJECT_ROOT: dirOf(hub, repo),
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: `/${action}`,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      REMOTE_USER: 'git',
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
    },
  });
  // The client may be killed, and git may stop reading, at any moment.
  request.on('error', () => backend.stdin.end()).pipe(backend.stdin.on('error', () => request.resume()));
  const output = await buffer(backend.stdout);
  if (action === 'git-receive-pack') followBranches(hub, repo);

  const split = output.indexOf('\r\n\r\n');
  const lines = output.subarray(0, split).toString().split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  response.writeHead(split < 0 ? 500 : parseInt(Status), split < 0 ? {} : headers).end(output.subarray(split + 4));
}
