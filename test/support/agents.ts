// Scripted agents for the `command` harness. Each asks this server what to run, so a test sees it start and can hold it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface Call {
  repo: string;
  issue: number;
  stage: string;
  attempt: number;
  prompt: string;
  /** How many calls this issue has had at this stage, this one included. */
  nth: number;
  /** Settles if the agent dies while it waits for its script. */
  gone: Promise<unknown>;
}

/** Gives the shell script that the agent runs in its workspace. */
export type Play = (call: Call) => string | Promise<string>;

const quoted = (value: string) => `'${value.replaceAll("'", `'\\''`)}'`;
export const says = (words: string) => `printf '%s\\n' ${quoted(words)}`;
export const answers = (answer: unknown) => says(JSON.stringify(answer));
export const writes = (path: string, content: string) =>
  `mkdir -p "$(dirname ${quoted(path)})"; printf '%s' ${quoted(content)} > ${quoted(path)}`;
export const done = (summary = 'Fixed it.') => says(`WARD-OUTCOME: done - ${summary}\nIt went as planned.`);
export const fixes = ({ issue, stage, nth }: Call) => `${writes(`fix-${issue}.txt`, `${stage} ${nth}\n`)}; ${done()}`;

export async function startAgents(play: Play = fixes) {
  const server = createServer((request, response) => {
    const query = new URL(request.url!, 'http://agent').searchParams;
    const [repo, issue, stage] = [query.get('repo')!, Number(query.get('issue')), query.get('stage')!];
    const gone = once(response, 'close');
    void text(request).then(async (prompt) => {
      const nth =
        agents.calls.filter((each) => each.repo === repo && each.issue === issue && each.stage === stage).length + 1;
      const call = { repo, issue, stage, attempt: Number(query.get('attempt')), prompt, nth, gone };
      agents.calls.push(call);
      agents.mostAtOnce = Math.max(agents.mostAtOnce, ++agents.waiting);
      void gone.then(() => agents.waiting--);
      response.end(await agents.play(call));
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const address = `http://${host}/?repo=$SLUICE_REPO&issue=$SLUICE_ISSUE&stage=$SLUICE_STAGE&attempt=$SLUICE_ATTEMPT`;
  const command = `curl -sS --data-binary @- "${address}" | sh`;

  const agents = {
    play,
    calls: [] as Call[],
    /** Agents that have started and not yet been given their script. */
    waiting: 0,
    mostAtOnce: 0,
    host,
    command,
    /** For `sluice runner`. */
    runnerFlags: ['--agent-command', command, '--allow-host', host],
    /** For `sluice drain` and `sluice run`. */
    flags: ['--harness', 'command', '--agent-command', command, '--allow-host', host],
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return agents;
}
