// The way in: opening a job's sandbox, checking that one can start here, and cleaning up after a crash.
import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Failure } from '../system/failure.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { refuseTokens } from './environment.ts';
import { inbox } from './cleanup.ts';
import { guard } from './limits/guard.ts';
import type { Sandbox, SandboxOptions } from './sandbox.ts';
import { type Session, startSession } from './session.ts';

export { reap } from './cleanup.ts';

const KINDS = {
  host: () => import('./host.ts'),
  container: () => import('./container.ts'),
  none: () => import('./none.ts'),
};

/** Gets ready while git is at work. A failure shows when the sandbox is opened. */
export async function preloadSandbox({ sandbox }: RunnerSettings): Promise<void> {
  try {
    await KINDS[sandbox]();
    if (sandbox === 'host') (await import('./view.ts')).surveyAhead();
  } catch {
    // It is tried again then.
  }
}

/** Throws a `Failure` with the remedy if the sandbox cannot start. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  refuseTokens(options.settings);
  return guard(options, () => launch(options));
}

async function launch(options: SandboxOptions): Promise<Session> {
  const { settings, folders, cleanupRecords } = options;
  const needed = [folders.repo, folders.home, folders.tmp, inbox(cleanupRecords)];
  await Promise.all(needed.map((folder) => mkdir(folder, { recursive: true })));
  const { createLauncher } = await KINDS[settings.sandbox]();
  return startSession(options, await createLauncher(options));
}

/** Starts a real sandbox and works in it as a job would. */
export async function checkSandbox(settings: RunnerSettings): Promise<void> {
  const stateDir = await realpath(await mkdtemp(join(tmpdir(), 'sluice-check-')));
  try {
    const sandbox = await openSandbox({
      settings,
      folders: { repo: join(stateDir, 'repo'), home: join(stateDir, 'home'), tmp: join(stateDir, 'tmp') },
      needs: { hosts: [], programs: ['git'] },
      readable: [],
      stateDir,
      name: 'sluice-check',
      cleanupRecords: join(stateDir, 'cleanup'),
    });
    await tryGit(sandbox, settings).finally(() => sandbox.close());
  } finally {
    await rm(stateDir, { recursive: true, force: true });
  }
}

async function tryGit(sandbox: Sandbox, settings: RunnerSettings): Promise<void> {
  const git = await sandbox.spawn(['git', 'init', '--quiet']);
  const [stderr, { code }] = await Promise.all([text(git.stderr), git.exit]);
  if (code === 0) return;
  const where = settings.sandbox === 'container' ? `the image ${settings.image}` : 'this machine';
  const remedy = code === 127 ? `Install git on ${where}.` : sandbox.denials().join('\n');
  throw new Failure(`git does not work in the ${settings.sandbox} sandbox: ${stderr.trim()}\n${remedy}`.trim());
}
