// One bare repository for each of the forge's. Clones borrow its objects, and agents' commits leave through it.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { Failure } from '../system/failure.ts';
import { writePrivately } from '../system/files.ts';
import { findProgram } from '../sandbox/paths.ts';
import { BadWork, unbundle } from './bundle.ts';
import { tagsFile } from './clone.ts';
import { git, hasCommit, isAncestor, objectFormat } from './git.ts';
import { inspect, type Findings } from './inspect.ts';
import { storedLfsObjects, usesLfs } from './lfs.ts';
import { Refs } from './refs.ts';
import { download, downloadLfs, listRefs, RemoteError, upload, uploadLfs, type Remote } from './remote.ts';
import { type Attribution, rewrite } from './rewrite.ts';

export interface Tips {
  base: string;
  /** The name that the branch has, or is to have. */
  name: string | null;
  /** Null if the forge has no such branch yet. */
  branch: string | null;
}

export interface Delivery extends Attribution {
  bundle: string;
  /** The commit that was checked out. */
  start: string;
  /** The base's tip, as the job knew it. */
  base: string;
  /** Added to the defaults. */
  protectedPaths: readonly string[];
  secrets: readonly string[];
}

export interface Received extends Findings {
  /** The commit to push, which has the agent's files under Sluice's name. */
  head: string;
}

/** Whether a branch that the forge already has is the issue's own. Both commits are in the mirror. */
export type IsOwnBranch = (tip: string, base: string) => Promise<boolean>;

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Hashed, so that branches `a` and `a/b`, or `a` and `A`, never collide on disk. */
const trackingRef = (name: string): string => `refs/forge/${digest(name)}`;

/** Keep one for each repository: it is the only writer of its folder's refs. */
export class Mirror {
  readonly path: string;
  readonly #refs: Refs;
  readonly #downloads = pLimit(1);
  readonly #submodules = new Map<string, Mirror>();
  /** Commits whose LFS objects are all here. */
  readonly #withLfsObjects = new Set<string>();
  #tags: string | null = null;

  /** The folder is named by the forge's id, so it outlives a rename of the repository. */
  static pathOf(root: string, repo: { origin: string; forgeId: number }): string {
    const host = new URL(repo.origin).hostname.replace(/[^\w.-]/g, '');
    return resolve(root, `${host}-${digest(repo.origin).slice(0, 8)}-${repo.forgeId}.git`);
  }

  constructor(path: string) {
    this.path = resolve(path);
    this.#refs = new Refs(this.path);
  }

  /**
   * The tips as the forge has them now. Every call asks the forge; only what is new is downloaded, once. If the branch
   * exists and `isOwn` denies it, the names `BRANCH.2`, `BRANCH.3` and so on are tried.
   */
  async fetch(remote: Remote, names: { base: string; branch: string | null }, isOwn?: IsOwnBranch): Promise<Tips> {
    const { heads, tags } = await listRefs(this.path, remote);
    if (heads.size === 0) throw new RemoteError(`${remote.url} is empty. Push a first commit to it.`, true);
    const base = heads.get(names.base);
    if (!base) throw new RemoteError(`${remote.url} has no branch "${names.base}". Check base_branch.`, true);
    // Git cannot hold both `fix` and `fix/...`, and that is better learnt before an agent is paid.
    const inTheWay = [...heads.keys()].find((name) => names.branch?.startsWith(`${name}/`));
    if (inTheWay)
      throw new RemoteError(
        `${remote.url} has a branch "${inTheWay}", so it cannot have "${names.branch}". Rename that branch.`,
        true,
      );
    await this.#track(remote, [[names.base, base]]);
    await this.#trackTags(remote, tags);
    if (names.branch === null) return { base, name: null, branch: null };

    for (let count = 1; ; count++) {
      const name = count === 1 ? names.branch : `${names.branch}.${count}`;
      const tip = heads.get(name);
      if (!tip && ![...heads.keys()].some((other) => other.startsWith(`${name}/`))) return { base, name, branch: null };
      if (!tip) continue;
      await this.#track(remote, [[name, tip]]);
      if (!isOwn || (await isOwn(tip, base))) return { base, name, branch: tip };
    }
  }

  /** For a submodule: makes sure of these commits. Its branches come too, since an agent may move it to one of them. */
  async fetchCommits(remote: Remote, commits: string[]): Promise<void> {
    if ((await Promise.all(commits.map((sha) => this.has(sha)))).every(Boolean)) return;
    const { heads, tags } = await listRefs(this.path, remote);
    await this.#track(remote, [...heads, ...commits.map((sha): [string, string] => [sha, sha])]);
    await this.#trackTags(remote, tags);
  }

  async fetchLfsObjects(remote: Remote, commit: string): Promise<void> {
    if (this.#withLfsObjects.has(commit)) return;
    if (await usesLfs(this.path, commit)) {
      if (!findProgram('git-lfs'))
        throw new Failure(
          `${remote.url} uses Git LFS, and this machine has no git-lfs. Install it: sudo apt-get install git-lfs`,
        );
      await this.#downloads(() => downloadLfs(this.path, remote, commit));
    }
    this.#withLfsObjects.add(commit);
  }

  /** It lies within this one, so that a private submodule never reaches another repository's jobs. */
  ofSubmodule(url: string): Mirror {
    const mirror = this.#submodules.get(url) ?? new Mirror(join(this.path, 'submodules', `${digest(url)}.git`));
    this.#submodules.set(url, mirror);
    return mirror;
  }

  /** Checks an agent's commits and keeps them until `release`. A repeat gives the same head. */
  async receive(delivery: Delivery): Promise<Received> {
    const { start, base } = delivery;
    const original = await unbundle(this.path, delivery.bundle);
    if (!(await isAncestor(this.path, start, original))) {
      throw new BadWork(`The agent's commits do not descend from ${start.slice(0, 12)}, which it was given.`);
    }
    const kept = `refs/kept/${original}`;
    await this.#refs.write([[`${kept}/original`, original]]);
    const range = { head: original, start, base };
    const findings = await inspect(this.path, range, delivery);

    // Signatures differ from run to run, so the rewritten head is remembered.
    const final = `${kept}/${delivery.signing.sign ?? 'unsigned'}`;
    let head = (await this.#refs.read(final)).get(final);
    if (!head) {
      head = await rewrite(this.path, range, delivery);
      await this.#refs.write([[final, head]]);
    }
    return { ...findings, head };
  }

  /** Keeps `head`, which was made from the kept commit `earlier`, for as long as that. */
  async keepWith(earlier: string, head: string): Promise<void> {
    const [group = `refs/kept/${head}`] = await this.#groupsOf(earlier);
    await this.#refs.write([[`${group}/${head}`, head]]);
  }

  /** Never forces. `pushed` means that the branch holds `head`, whoever put it there and when. */
  async push(remote: Remote, head: string, branch: string): Promise<'pushed' | 'raced'> {
    try {
      const oids = await storedLfsObjects(this.path, [head, '--not', '--glob=refs/forge/*']);
      if (oids.length > 0) await uploadLfs(this.path, remote, oids);
      await upload(this.path, remote, head, branch);
      return 'pushed';
    } catch (error) {
      // Forges word a lost race in many ways, and a reply can be lost, so the branch itself is the evidence.
      // While that cannot be read, no refusal is believed.
      const tip = await this.#tip(remote, branch).catch((unread: unknown) =>
        unread instanceof RemoteError && !unread.refused ? Promise.reject(unread) : null,
      );
      if (tip && (await isAncestor(this.path, head, tip))) return 'pushed';
      if (tip && !(await isAncestor(this.path, tip, head))) return 'raced';
      throw error;
    }
  }

  async has(sha: string): Promise<boolean> {
    return existsSync(this.path) && hasCommit(this.path, sha);
  }

  /** Stops keeping a received head. Call it once the push is on record, as `receive` forgets the head too. */
  async release(head: string): Promise<void> {
    const groups = await this.#groupsOf(head);
    if (groups.length > 0)
      await this.#refs.write([...(await this.#refs.read(...groups)).keys()].map((ref) => [ref, null]));
  }

  /** Repacks if that is due. Only for when no clone borrows from the mirror. */
  async tidy(): Promise<void> {
    if (!existsSync(this.path)) return;
    const settings = ['gc.auto=2000', 'gc.autoDetach=false', 'gc.writeCommitGraph=false'].flatMap((s) => ['-c', s]);
    await this.#downloads(() => this.#refs.exclusively(() => git(this.path, [...settings, 'gc', '--auto', '--quiet'])));
  }

  /** One job's commits are kept in one folder of refs, in each form that they have had. */
  async #groupsOf(head: string): Promise<string[]> {
    return [...(await this.#refs.read('refs/kept'))].filter(([, sha]) => sha === head).map(([ref]) => dirname(ref));
  }

  async #tip(remote: Remote, branch: string): Promise<string | null> {
    const tip = (await listRefs(this.path, remote)).heads.get(branch);
    if (tip) await this.#track(remote, [[branch, tip]]);
    return tip ?? null;
  }

  async #trackTags(remote: Remote, tags: Map<string, string>): Promise<void> {
    const refs = [...tags].map(([name, sha]): [string, string] => [`refs/tags/${name}`, sha]);
    const listing = refs.map(([ref, sha]) => `${sha} ${ref}\n`).join('');
    if (listing === this.#tags) return;
    if (refs.length > 0) await this.#track(remote, refs);
    writePrivately(tagsFile(this.path), listing, { flush: false });
    this.#tags = listing;
  }

  /** A ref is written only after its whole history has arrived, so a download that was cut short is done again. */
  #track(remote: Remote, refs: [name: string, sha: string][]): Promise<void> {
    const wanted = refs.map(([name, sha]): [string, string] => [trackingRef(name), sha]);
    return this.#downloads(async () => {
      if (!existsSync(this.path)) await this.#create(wanted[0]?.[1] ?? '');
      const known = await this.#refs.read(wanted.length === 1 ? wanted[0]![0] : 'refs/forge');
      const moved = wanted.filter(([ref, sha]) => known.get(ref) !== sha);
      if (moved.length === 0) return;
      await download(this.path, remote, [...new Set(moved.map(([, sha]) => sha))]);
      await this.#refs.write(moved);
    });
  }

  async #create(sample: string): Promise<void> {
    const draft = `${this.path}.new`;
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft, { recursive: true });
    await git(draft, ['init', '--quiet', '--bare', '--template=', objectFormat(sample)]);
    await rename(draft, this.path);
  }
}
