// What every kind of sandbox has in common: one supervisor, started by the kind's own launcher.
import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { GRACE_MS, identify } from '../system/processes.ts';
import { inbox, reap, recordCleanup } from './cleanup.ts';
import { asScript } from './environment.ts';
import type { SandboxLauncher } from './launcher.ts';
import { type Members, membersOf } from './limits/members.ts';
import { connect, type Link } from './link.ts';
import type { Exit, Sandbox, SandboxOptions, SandboxProcess } from './sandbox.ts';

/** How long a supervisor gets to end processes before it is taken to be stuck. */
const STUCK_MS = GRACE_MS + 2000;
const KEPT_ERROR_CHARS = 8000;

export interface Session extends Omit<Sandbox, 'overLimit'> {
  members: Members;
  /** Closes it, and gives its processes no time to end by themselves. */
  kill(): Promise<void>;
}

export async function startSession(
  { cleanupRecords, folders }: SandboxOptions,
  launcher: SandboxLauncher,
): Promise<Session> {
  const { network, container, tmpLink, env } = launcher;
  const denials = new Set<string>();
  const ready = Promise.withResolvers<undefined>();

  recordCleanup(cleanupRecords, { container, tmpLink });
  const link = connect(launcher.command, launcher.launchEnv, (report) => {
    if (report.type === 'connect') network?.accept(link, report.id, report.port);
    else ready.resolve(undefined);
  });
  const launched = link.pid === undefined ? undefined : identify(link.pid);
  recordCleanup(cleanupRecords, { container, tmpLink, process: launched });
  link.send({ type: 'open', env, graceMs: GRACE_MS, proxy: network !== undefined, forward: network?.forwarded ?? [] });

  let closing: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    link.hangUp();
    await inTime(link.ended);
    await reap(cleanupRecords, 0);
  }
  const close = (): Promise<void> => (closing ??= shutDown());

  const stderr = await Promise.race([ready.promise, link.ended]);
  if (stderr !== undefined || !launched) {
    // A broken engine fails the clean-up too, and the reason why it did not start is the more useful one.
    await close().catch(() => {});
    throw launcher.explain(stderr ?? '');
  }

  const members = membersOf(launcher, launched);
  return {
    members,
    confines: network !== undefined,
    died: () => link.isGone() && !closing,
    denials: () => [...(network?.denials ?? []), ...denials],
    close,
    async kill() {
      await Promise.all([members.kill(), close()]);
    },
    async spawn(command, { env: extra = {}, cwd = folders.repo } = {}) {
      if (closing) throw new Error('The sandbox is closed.');
      const id = randomUUID();
      // Through a file, so that one command's secrets never rest in the supervisor's memory for the next to read.
      const envFile = join(inbox(cleanupRecords), id);
      await writeFile(envFile, asScript(extra), { mode: 0o600 });
      await launcher.beforeSpawn?.();
      link.send({ type: 'spawn', id, command, cwd, envFile });
      const { ended, ...streams } = attach(link, id);
      const exit = ended.then(async ({ errors, ...status }) => {
        if (status.code !== 0) for (const denial of launcher.diagnose?.(errors) ?? []) denials.add(denial);
        await rm(envFile, { force: true });
        return status;
      });
      return {
        ...streams,
        exit,
        async stop() {
          link.send({ type: 'stop', id });
          if (!(await inTime(exit))) await reap(cleanupRecords, 0);
        },
      };
    },
  };
}

type Attached = Pick<SandboxProcess, 'stdin' | 'stdout' | 'stderr'> & { ended: Promise<Exit & { errors: string }> };

function attach(link: Link, id: string): Attached {
  const output = { stdout: new PassThrough(), stderr: new PassThrough() };
  let errors = '';
  const ended: Attached['ended'] = new Promise((resolve) => {
    link.follow(id, (report) => {
      if (report.type === 'output') {
        const chunk = Buffer.from(report.data, 'base64');
        output[report.stream].write(chunk);
        if (report.stream === 'stderr') errors = (errors + chunk.toString()).slice(-KEPT_ERROR_CHARS);
      } else if (report.type === 'exit') {
        output.stdout.end();
        output.stderr.end();
        resolve({ code: report.code, signal: report.signal, errors });
      }
    });
  });
  return { stdin: link.input(id), ...output, ended };
}

function inTime(work: Promise<unknown>): Promise<boolean> {
  return Promise.race([work.then(() => true), sleep(STUCK_MS, false, { ref: false })]);
}
