import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { isCredential } from '../../src/protocol/credentials.ts';
import { type CheckOrder, CheckReply, type ProbeOrder, ProbeReply } from '../job/order.ts';
import { COMPILE_CACHE, JOB_BUNDLE } from '../system/assets.ts';

export const isWithheld = (name: string, withheld: readonly string[]): boolean =>
  isCredential(name) || withheld.includes(process.env[name] ?? '');

/** Starts a job's process in a session of its own, with none of the runner's credentials. */
export function spawnJob(withheld: readonly string[], errors: number | 'ignore'): ChildProcess {
  const env = Object.entries(process.env).filter(([name]) => !isWithheld(name, withheld));
  return spawn(process.execPath, [JOB_BUNDLE], {
    detached: true,
    cwd: '/',
    stdio: ['ignore', 'ignore', errors, 'ipc'],
    env: { ...Object.fromEntries(env), NODE_COMPILE_CACHE: COMPILE_CACHE },
  });
}

/** In a process of its own, so that the runner never loads a sandbox or a harness. Undefined if that dies. */
async function ask(
  order: ProbeOrder | CheckOrder,
  withheld: readonly string[],
  signal?: AbortSignal,
): Promise<unknown> {
  const child = spawnJob(withheld, 'ignore');
  const cancel = (): void => void child.kill();
  signal?.addEventListener('abort', cancel);
  child.send(order);
  const [reply] = (await Promise.race([once(child, 'message'), once(child, 'close')])) as unknown[];
  signal?.removeEventListener('abort', cancel);
  return reply;
}

export async function runProbe(order: ProbeOrder, withheld: readonly string[]): Promise<ProbeReply> {
  const problem = `The check of ${order.harness ?? 'the sandbox'} ended without an answer.`;
  return ProbeReply.safeParse(await ask(order, withheld)).data ?? { ready: false, problem };
}

export async function runCheck(
  order: CheckOrder,
  withheld: readonly string[],
  signal?: AbortSignal,
): Promise<CheckReply> {
  const message = 'The run of setup and verify ended without an answer.';
  return CheckReply.safeParse(await ask(order, withheld, signal)).data ?? { kind: 'error', message };
}
