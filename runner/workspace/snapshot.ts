// What `setup` made on the base, kept so that later clones need not run it. A repository has one on each runner.
import { createHash, randomUUID } from 'node:crypto';
import { chmod, lstat, mkdir, open, readFile, readlink, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { DAY } from '../../src/protocol/duration.ts';
import { measure } from '../sandbox/limits/files.ts';
import { freeBytes } from '../system/disk.ts';
import { readJson, writeJson } from '../system/files.ts';
import { type Checkout, commitsOf } from './clone.ts';
import { diff, type DiffEntry, gitQuery, hasCommit, records } from './git.ts';
import { addsOrRemoves, beginTrace, endTrace, isAffected, keepsTraces, SetupTrace, TRACE_TEST } from './setup-trace.ts';
import type { Ran } from './shell.ts';

/** Registries and toolchains change too, which no trace shows. */
const LIFE_MS = DAY / 2;
const DISTRUST_MS = 7 * DAY;
const LEAST_FREE_BYTES = 2 * 2 ** 30;
const MOST_FILES_SEARCHED = 2000;

const Manifest = z.object({
  key: z.string(),
  at: z.number(),
  commit: z.string(),
  archive: z.string(),
  trace: SetupTrace,
  /** Where it was made, and the files and links that hold that path. */
  workspace: z.string(),
  toRelocate: z.array(z.string()),
  distrusted: z.boolean(),
});
type Manifest = z.infer<typeof Manifest>;

export class Snapshot {
  readonly #path: string;
  readonly #command: string;
  readonly #key: string;

  /** Its files' paths begin with `path`. `conditions` is all else, beside the code, that `setup` depends on. */
  constructor(path: string, command: string, conditions: unknown) {
    this.#path = path;
    this.#command = command;
    this.#key = createHash('sha256')
      .update(JSON.stringify([command, conditions]))
      .digest('hex');
  }

  /** For a clone in which nothing has run. False, and nothing done, unless `setup` would do the same again there. */
  async restore(checkout: Checkout): Promise<boolean> {
    const workspace = dirname(checkout.folder);
    const manifest = this.#manifest();
    if (!manifest || manifest.distrusted || Date.now() - manifest.at > LIFE_MS) return false;
    if (dirname(manifest.workspace) !== dirname(workspace) || manifest.workspace.length !== workspace.length)
      return false;
    // Once it is open, another job may replace it.
    const archive = (await this.#fits(manifest, checkout)) ? await open(manifest.archive).catch(() => null) : null;
    if (!archive) return false;
    const input = archive.createReadStream();
    await execa('tar', ['-xpf', '-', '--no-same-owner', '-C', workspace], { input }).catch(async (error: unknown) => {
      // This clone is half made, but the next must not meet the same broken archive.
      await rm(manifest.archive, { force: true });
      throw error;
    });
    for (const path of manifest.toRelocate)
      await relocate(join(workspace, path), basename(manifest.workspace), basename(workspace));
    return true;
  }

  /**
   * Runs `setup` in a clone of the base, and keeps what it made. `shell` runs a command in the same sandbox. `notOurs`
   * are files of the home that belong to this job alone.
   */
  async record(
    checkout: Checkout,
    setup: () => Promise<Ran>,
    shell: (command: string) => Promise<Ran>,
    notOurs: string[] = [],
  ): Promise<Ran> {
    const earlier = this.#manifest();
    if (earlier?.distrusted && Date.now() - earlier.at < DISTRUST_MS) return setup();
    // A container's first command has the clone's owner changed, which lists every folder.
    await shell('true');
    const before = beginTrace(checkout.folder);
    await shell(TRACE_TEST);
    const isTraced = keepsTraces(checkout.folder);
    const ran = await setup();
    const trace = ran.code === 0 ? endTrace(checkout.folder, before, isTraced) : null;
    if (trace && (await hasRoomForCopy(dirname(checkout.folder)))) await this.#save(checkout, trace, notOurs);
    return ran;
  }

  /** For when a real `setup` has worked where the snapshot did not. */
  distrust(): void {
    const manifest = this.#manifest();
    if (manifest) writeJson(`${this.#path}.json`, { ...manifest, distrusted: true });
  }

  #manifest(): Manifest | null {
    const manifest = readJson(`${this.#path}.json`, Manifest.nullable().catch(null));
    return manifest?.key === this.#key ? manifest : null;
  }

  async #fits({ commit, trace }: Manifest, checkout: Checkout): Promise<boolean> {
    const { start, overlay } = checkout;
    const gitDir = commitsOf(checkout);
    if (commit !== start && !(await hasCommit(gitDir, commit))) return false;
    const overlaid = overlay ? await diff(gitDir, start, overlay.from) : [];
    const changes = [
      ...(await diff(gitDir, commit, start)),
      ...overlaid.filter(({ path }) => overlay?.paths.includes(path)),
    ];
    return !isAffected(trace, changes) && !(await this.#names(gitDir, commit, trace, changes.filter(addsOrRemoves)));
  }

  /** Whether the command, or a script that it read, names one of these files, and so may test whether it is there. */
  async #names(gitDir: string, commit: string, { read }: SetupTrace, changes: DiffEntry[]): Promise<boolean> {
    const names = changes.map(({ path }) => posix.basename(path));
    if (names.some((name) => this.#command.includes(name))) return true;
    // A lock file names thousands of files, and tests for none.
    const scripts = (read ?? []).filter((path) => !/^\.git\/|[.-]lock\b|\.sum$|package\.json$/.test(path));
    if (names.length === 0 || scripts.length === 0) return false;
    if (scripts.length > MOST_FILES_SEARCHED) return true;
    const args = ['grep', '--quiet', '--fixed-strings', '-f', '-', commit, '--', ...scripts];
    return (await gitQuery(gitDir, args, { input: names.join('\n') })) !== null;
  }

  /** Without a snapshot a job is only slower, so this does not fail. */
  async #save({ folder, start }: Checkout, trace: SetupTrace, notOurs: string[]): Promise<void> {
    const workspace = dirname(folder);
    const archive = `${this.#path}.${randomUUID()}.tar`;
    const paths = ['home', ...trace.written.map((path) => `repo/${path}`)];
    const found = async (program: string, args: string[]): Promise<string[]> => {
      const { stdout, exitCode = 2 } = await execa(program, args, { cwd: workspace, reject: false });
      if (exitCode > 1) throw new Error(`${program} failed`);
      return records(stdout, '\0');
    };
    try {
      // Poetry and Pipenv find such an environment by a hash of the clone's path, which differs for every job.
      if ((await found('find', ['home', '-path', '*/virtualenvs/*', '-name', 'pyvenv.cfg', '-print0'])).length > 0)
        return;
      const name = basename(workspace);
      const toRelocate = [
        ...(await found('find', [...paths, '-type', 'f', '-exec', 'grep', '-lF', '--null', name, '{}', '+'])),
        ...(await found('find', [...paths, '-type', 'l', '-lname', `*${name}*`, '-print0'])),
      ];
      await mkdir(dirname(archive), { recursive: true, mode: 0o700 });
      await execa('tar', ['-cf', archive, ...notOurs.map((path) => `--exclude=home/${path}`), '--null', '-T', '-'], {
        cwd: workspace,
        input: paths.join('\0'),
      });
      const replaced = readJson(`${this.#path}.json`, z.object({ archive: z.string() }))?.archive;
      const manifest = { key: this.#key, at: Date.now(), commit: start, archive, trace, workspace, toRelocate };
      writeJson(`${this.#path}.json`, { ...manifest, distrusted: false } satisfies Manifest);
      if (replaced) await rm(replaced, { force: true });
    } catch {
      await rm(archive, { force: true });
    }
  }
}

const hasRoomForCopy = async (folder: string): Promise<boolean> =>
  freeBytes(folder) - (await measure([folder])).bytes > LEAST_FREE_BYTES;

/** Virtual environments and the like hold their own path. The two names are equally long, so binary files stay valid. */
async function relocate(path: string, from: string, to: string): Promise<void> {
  const stats = await lstat(path);
  if (stats.isSymbolicLink()) {
    const target = await readlink(path);
    await rm(path);
    return symlink(target.replaceAll(from, to), path);
  }
  await chmod(path, 0o600);
  await writeFile(path, (await readFile(path, 'latin1')).replaceAll(from, to), 'latin1');
  await chmod(path, stats.mode);
  await utimes(path, stats.atime, stats.mtime);
}
