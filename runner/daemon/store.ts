// A runner's own folder in the state folder.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { DAY } from '../../src/protocol/duration.ts';
import type { JobSpec, Lease } from '../../src/protocol/job.ts';
import { freeBytes } from '../system/disk.ts';
import { Failure } from '../system/failure.ts';
import { readJson, writeJson } from '../system/files.ts';
import { filesOf } from '../job/journal.ts';
import { type Release, tryLock } from '../system/lock.ts';
import { foldersIn } from '../workspace/folders.ts';
import { Mirror } from '../workspace/mirror.ts';
import { removeFolder } from '../workspace/remove.ts';

/** For logs, snapshots, archives of leftovers, and the workspace of a goal that nobody resumed. */
const KEEP_MS = 14 * DAY;
const UNSAVED = 'unsaved.json';
const LEAST_FREE_BYTES = 512 * 2 ** 20;

const AREAS = ['jobs', 'workspaces', 'mirrors', 'snapshots', 'logs', 'salvage'] as const;
type Area = (typeof AREAS)[number];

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

  get standbyLog(): string {
    return join(this.#root, 'standby.log');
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

  cloneOf(lease: Lease): string {
    return foldersIn(this.workspaceOf(lease)).repo;
  }

  snapshotOf(repo: JobSpec['repo']): string {
    return Mirror.pathOf(this.path('snapshots'), repo).replace(/\.git$/, '');
  }

  salvagePathOf(lease: Lease): string {
    return this.path('salvage', labelOf(lease));
  }

  /** Why no more work should be taken, if the disk is the reason. */
  diskProblem(): string | null {
    if (freeBytes(this.#root) >= LEAST_FREE_BYTES) return null;
    return `Less than ${LEAST_FREE_BYTES / 2 ** 20} MiB is free in ${this.stateDir}, so this runner takes no jobs.`;
  }

  /** Has the clone moved to `salvage/` when its workspace is removed, since it holds work that the mirror lacks. */
  markUnsaved(lease: Lease): void {
    if (existsSync(this.cloneOf(lease))) writeJson(join(this.workspaceOf(lease), UNSAVED), labelOf(lease));
  }

  /** For a workspace in which a later job has published what an earlier one could not. */
  markSaved(lease: Lease): void {
    rmSync(join(this.workspaceOf(lease), UNSAVED), { force: true });
  }

  /** Returns where its clone was salvaged to, if it was. Nothing ever removes that. */
  async removeWorkspace(workspace: string): Promise<string | null> {
    const { repo } = foldersIn(workspace);
    const label = existsSync(repo) ? readJson(join(workspace, UNSAVED), z.string()) : null;
    if (label) await rename(repo, this.path('salvage', label));
    await removeFolder(workspace);
    return label && this.path('salvage', label);
  }

  /** The small files that an agent made and its commits lack. */
  async keepLeftovers(lease: Lease): Promise<void> {
    const { leftovers } = filesOf(this.path('jobs', lease.token));
    if (existsSync(leftovers)) await rename(leftovers, `${this.salvagePathOf(lease)}.tar`);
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
    const paths = (area: Area): string[] => this.list(area).map((name) => this.path(area, name));
    const isOld = (path: string): boolean => statSync(path).mtimeMs < Date.now() - KEEP_MS;
    const isArchive = (path: string): boolean => path.endsWith('.tar');
    for (const path of paths('workspaces').filter(isOld)) await this.removeWorkspace(path);
    const files = [...paths('logs'), ...paths('snapshots'), ...paths('salvage').filter(isArchive)];
    for (const path of files.filter(isOld)) await removeFolder(path);
    // Clones borrow the mirrors' objects, and repacking could take those away.
    for (const mirror of this.#mirrors.values()) {
      if ([...paths('workspaces'), ...paths('salvage'), ...paths('jobs')].every(isArchive)) await mirror.tidy();
    }
  }
}

const labelOf = ({ job, spec, token }: Lease): string =>
  [spec.repo.name.replace('/', '-'), spec.issue, spec.stage, `job${job}`, token.slice(0, 4)]
    .filter((part) => part !== null)
    .join('-');
