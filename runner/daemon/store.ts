// A runner's own folder in the state folder.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync, statfsSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { DAY } from '../../src/protocol/duration.ts';
import type { JobSpec, Lease } from '../../src/protocol/job.ts';
import { Failure } from '../system/failure.ts';
import { readJson, writeJson } from '../system/files.ts';
import { filesOf } from '../job/journal.ts';
import { type Release, tryLock } from '../system/lock.ts';
import { Mirror } from '../workspace/mirror.ts';
import { removeFolder } from '../workspace/remove.ts';

/** How long logs, and the workspace of a goal that nobody resumed, are kept. Its commits stay in the mirror. */
const KEEP_MS = 14 * DAY;
const UNSAVED = 'unsaved.json';
const LEAST_FREE_BYTES = 512 * 2 ** 20;

type Area = 'jobs' | 'workspaces' | 'mirrors' | 'logs' | 'salvage';
const AREAS: Area[] = ['jobs', 'workspaces', 'mirrors', 'logs', 'salvage'];

export class RunnerStore {
  readonly id: string;
  readonly stateDir: string;
  readonly release: Release;
  readonly #root: string;
  readonly #mirrors = new Map<string, Mirror>();

  /** Each identity has a folder, so that several runners can share a state folder. */
  constructor(stateDir: string, identity: string) {
    const name = identity === 'local' ? identity : createHash('sha256').update(identity).digest('hex').slice(0, 12);
    const release = tryLock(join(stateDir, 'runners', name, 'lock'));
    if (!release) {
      const holder = identity === 'local' ? 'Another sluice drain' : 'Another runner with this token';
      throw new Failure(`${holder} is using the state folder ${stateDir}. Wait for it, or pass another --state-dir.`);
    }
    this.release = release;
    this.stateDir = realpathSync(stateDir);
    this.#root = join(this.stateDir, 'runners', name);
    for (const area of AREAS) mkdirSync(this.path(area), { recursive: true, mode: 0o700 });
    const idFile = join(this.#root, 'id.json');
    this.id = readJson(idFile, z.uuid()) ?? randomUUID();
    writeJson(idFile, this.id);
  }

  path(area: Area, name = ''): string {
    return join(this.#root, area, name);
  }

  list(area: Area): string[] {
    return readdirSync(this.path(area));
  }

  workspaceOf({ spec, token }: Lease): string {
    return this.path('workspaces', spec.resume?.workspace ?? token);
  }

  mirror(repo: JobSpec['repo']): Mirror {
    const path = Mirror.pathOf(this.path('mirrors'), repo);
    const mirror = this.#mirrors.get(path) ?? new Mirror(path);
    this.#mirrors.set(path, mirror);
    return mirror;
  }

  /** Why no more work should be taken, if the disk is the reason. */
  diskProblem(): string | null {
    const { bavail, bsize } = statfsSync(this.#root);
    if (bavail * bsize >= LEAST_FREE_BYTES) return null;
    return `Less than ${LEAST_FREE_BYTES / 2 ** 20} MiB is free in ${this.stateDir}, so this runner takes no jobs.`;
  }

  /** Sets aside a clone whose work never reached the mirror. Nothing ever removes it. */
  async salvage(lease: Lease): Promise<string | null> {
    const [from, to] = [join(this.workspaceOf(lease), 'repo'), this.path('salvage', labelOf(lease))];
    return existsSync(from) ? rename(from, to).then(() => to) : null;
  }

  /** For a workspace that stays for its goal: should nobody resume that, it is salvaged and not removed. */
  markUnsaved(lease: Lease): void {
    if (existsSync(this.workspaceOf(lease))) writeJson(join(this.workspaceOf(lease), UNSAVED), labelOf(lease));
  }

  async keepLogs(lease: Lease): Promise<void> {
    const { output, events } = filesOf(this.path('jobs', lease.token));
    for (const [from, suffix] of [
      [output, 'log'],
      [events, 'events.log'],
    ] as const) {
      if (statSync(from, { throwIfNoEntry: false })?.size)
        await rename(from, this.path('logs', `${labelOf(lease)}.${suffix}`));
    }
  }

  /** For when the runner holds no job. */
  async sweep(): Promise<void> {
    const old = (['workspaces', 'logs'] as const)
      .flatMap((area) => this.list(area).map((name) => this.path(area, name)))
      .filter((path) => statSync(path).mtimeMs < Date.now() - KEEP_MS);
    for (const path of old) {
      const label = readJson(join(path, UNSAVED), z.string());
      if (label) await rename(join(path, 'repo'), this.path('salvage', label));
      await removeFolder(path);
    }
    // Clones borrow the mirrors' objects, and repacking could take those away.
    for (const mirror of this.#mirrors.values()) {
      if (this.list('workspaces').length + this.list('salvage').length + this.list('jobs').length === 0)
        await mirror.tidy();
    }
  }
}

const labelOf = ({ job, spec, token }: Lease): string =>
  [spec.repo.name.replace('/', '-'), spec.issue, spec.stage, `job${job}`, token.slice(0, 4)]
    .filter((part) => part !== null)
    .join('-');
