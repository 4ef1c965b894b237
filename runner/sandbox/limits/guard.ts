// Holds a sandbox to its limits. One that passes a limit is killed whole, which is the one sure way to get back all
// that it holds. A later command, such as the one that saves the job's commits, gets a new sandbox on the same folders.
import type { Sandbox, SandboxOptions } from '../sandbox.ts';
import type { Session } from '../session.ts';
import { reclaim } from './files.ts';
import { type Excess, limitsOf } from './rules.ts';
import { type Watch, watch } from './watch.ts';

interface Watched {
  session: Session;
  watch: Watch;
}

export async function guard({ settings, folders }: SandboxOptions, start: () => Promise<Session>): Promise<Sandbox> {
  const [limits, openedAt] = [limitsOf(settings), Date.now()];
  const overLimit = new AbortController();
  const denials: string[] = [];
  let latest: Session;
  let killing: Promise<unknown> = Promise.resolve();
  let isClosed = false;

  async function open(): Promise<Watched> {
    await killing;
    const session = (latest = await start());
    return { session, watch: watch(folders, session.members, limits, (excess) => kill(session, excess)) };
  }

  function kill(session: Session, { bound, message }: Excess): void {
    current = undefined;
    denials.push(message, ...session.denials());
    // What is left may still be past the limit, and its commits are wanted. The disk's reserve stays guarded.
    if (bound === 'disk') limits.disk = Infinity;
    killing = Promise.allSettled([session.kill()]).then(async () => {
      if (bound === 'disk') await reclaim(folders, openedAt);
    });
    overLimit.abort(bound);
  }

  let current: Promise<Watched> | undefined = open();
  const { confines } = (await current).session;
  return {
    confines,
    overLimit: overLimit.signal,
    died: () => latest.died(),
    denials: () => [...new Set([...denials, ...latest.denials()])],
    async spawn(command, options) {
      if (isClosed) throw new Error('The sandbox is closed.');
      const watched = await (current ??= open());
      const child = await watched.session.spawn(command, options);
      return { ...child, exit: watched.watch.during(child.exit) };
    },
    async close() {
      isClosed = true;
      const watched = await current?.catch(() => undefined);
      await watched?.session.close().finally(() => watched.watch.stop());
      await killing;
    },
  };
}
