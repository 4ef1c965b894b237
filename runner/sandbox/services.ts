// Servers that a repository's tests need, such as a database. They run in the job's sandbox until it closes.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { Failure } from '../system/failure.ts';
import type { SandboxProcess, Sandbox } from './sandbox.ts';

const START_MS = 60_000;
const POLL_MS = 100;
const KEPT_OUTPUT_CHARS = 2000;

const Text = z.string().trim().min(1);

export const Service = z.strictObject({
  name: Text,
  command: Text.describe('A shell command that runs the server in the foreground'),
  port: z.int().min(1024).max(65_535).describe('Where it listens on 127.0.0.1'),
  ready: Text.optional().describe('A shell command that succeeds once it can be used; by default the open port'),
  env: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/), z.string())
    .default({})
    .describe('Variables for `command` and `ready`'),
});
export type Service = z.infer<typeof Service>;

/** Starts each in turn and waits until it is ready. Throws a `Failure` with the output of one that is not. */
export async function startServices(sandbox: Sandbox, services: Service[], startMs = START_MS): Promise<void> {
  for (const service of services) await start(sandbox, service, startMs);
}

async function start(sandbox: Sandbox, { name, command, port, ready, env }: Service, startMs: number): Promise<void> {
  const deadline = AbortSignal.timeout(startMs);
  const portIsOpen = ['bash', '-c', `: </dev/tcp/127.0.0.1/${port}`];
  const succeeds = async (check: string[]): Promise<boolean> => {
    const probe = await sandbox.spawn(check, { env });
    const stop = (): void => void probe.stop();
    deadline.addEventListener('abort', stop);
    collect(probe);
    const { code } = await probe.exit;
    deadline.removeEventListener('abort', stop);
    return code === 0;
  };
  if (await succeeds(portIsOpen)) {
    throw new Failure(`The service ${name} cannot start: port ${port} is in use. Give it another in .sluice.toml.`);
  }

  const server = await sandbox.spawn(['sh', '-c', command], { env });
  const output = collect(server);
  const ended = server.exit.then(({ code, signal }) => `ended (${signal ?? `exit code ${code}`}) before it was ready`);
  while (!(await succeeds(ready ? ['sh', '-c', ready] : portIsOpen))) {
    const problem = await Promise.race([ended, sleep(POLL_MS)]);
    if (problem === undefined && !deadline.aborted) continue;
    throw new Failure(`The service ${name} ${problem ?? `was not ready in ${startMs / 1000} s`}.\n${output()}`.trim());
  }
}

function collect({ stdin, stdout, stderr }: SandboxProcess): () => string {
  let kept = '';
  stdin.end();
  for (const stream of [stdout, stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (kept = (kept + text).slice(-KEPT_OUTPUT_CHARS)));
  }
  return () => kept;
}
