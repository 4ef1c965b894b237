// One bare repository for each of the forge's. Clones borrow its objects, and agents' commits leave through it.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import pLimit from 'p-limit';
import { BadWork, unbundle } from './bundle.ts';
import { git, gitQuery, isAncestor, objectFormat } from './git.ts';
import { inspect, type Findings } from './inspect.ts';
import { Refs } from './refs.ts';
import { download, listBranches, RemoteError, upload, type Remote } from './remote.ts';
import { rewrite, type Signing } from './rewrite.ts';

export interface Tips {
  base: string;
  branch: string | null;
}

export interface Delivery {
  bundle: string;
  /** The commit that was checked out. */
  start: string;
  /** The base's tip, as the job knew it. */
  base: string;
  /** The one issue that commit messages may close. */
  issue: number | null;
  /** Added to the defaults. */
  protectedPaths: readonly string[];
  secrets: readonly string[];
  signing: Signing;
}

export interface Received extends Findings {
  /** The commit to push. It is not the agent's own if messages were changed or signed. */
  head: string;
}

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Hashed, so that branches `a` and `a/b`, or `a` and `A`, never collide on disk. */
const trackingRef = (branch: string): string => `refs/forge/${digest(branch)}`;

/** Keep one for each repository: it is the only writer of its folder. */
export class Mirror {
  readonly path: string;
  readonly #refs: Refs;
  readonly #downloads = pLimit(1);

  /** The folder is named by the forge's id, so it outlives a rename of the repository. */
  static pathOf(root: string, repo: { origin: string; forgeId: number }): string {
    const host = new URL(repo.origin).hostname.replace(/[^\w.-]/g, '');
    return resolve(root, `${host}-${digest(repo.origin).slice(0, 8)}-${repo.forgeId}.git`);
  }

  constructor(path: string) {
    this.path = resolve(path);
    this.#refs = new Refs(this.path);
  }

  /** The tips as the forge has them now. Every call asks the forge; only what is new is downloaded, once. */
  async fetch(remote: Remote, names: { base: string; branch: string | null }): Promise<Tips> {
    const branches = await listBranches(this.path, remote);
    if (branches.size === 0) throw new RemoteError(`${remote.url} is empty. Push a first commit to it.`, true);
    const base = branches.get(names.base);
    if (!base) throw new RemoteError(`${remote.url} has no branch "${names.base}". Check base_branch.`, true);
    // Git cannot hold both `fix` and `fix/...`, and that is better learnt before an agent is paid.
    const inTheWay = [...branches.keys()].find((name) => names.branch?.startsWith(`${name}/`));
    if (inTheWay)
      throw new RemoteError(
        `${remote.url} has a branch "${inTheWay}", so it cannot have "${names.branch}". Rename that branch.`,
        true,
      );
    const branch = names.branch === null ? null : (branches.get(names.branch) ?? null);
    const wanted = [...branches].filter(([name]) => name === names.base || name === names.branch);
    await this.#track(remote, wanted);
    return { base, branch };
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
      head = await rewrite(this.path, range, delivery.issue, delivery.signing);
      await this.#refs.write([[final, head]]);
    }
    return { ...findings, head };
  }

  /** Never forces. `pushed` means that the branch holds `head`, whoever put it there and when. */
  async push(remote: Remote, head: string, branch: string): Promise<'pushed' | 'raced'> {
    try {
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
    if (!existsSync(this.path)) return false;
    return (await gitQuery(this.path, ['rev-parse', '--quiet', '--verify', `${sha}^{commit}`])) !== null;
  }

  /** Stops keeping a received head. Call it once the push is on record, as `receive` forgets the head too. */
  async release(head: string): Promise<void> {
    const kept = [...(await this.#refs.read('refs/kept'))];
    const groups = new Set(kept.filter(([, sha]) => sha === head).map(([ref]) => dirname(ref)));
    await this.#refs.write(kept.filter(([ref]) => groups.has(dirname(ref))).map(([ref]) => [ref, null]));
  }

  /** Repacks if that is due. Only for when no clone borrows from the mirror. */
  async tidy(): Promise<void> {
    if (!existsSync(this.path)) return;
    const settings = ['gc.auto=2000', 'gc.autoDetach=false', 'gc.writeCommitGraph=false'].flatMap((s) => ['-c', s]);
    await this.#downloads(() => this.#refs.exclusively(() => git(this.path, [...settings, 'gc', '--auto', '--quiet'])));
  }

  async #tip(remote: Remote, branch: string): Promise<string | null> {
    const tip = (await listBranches(this.path, remote)).get(branch);
    if (tip) await this.#track(remote, [[branch, tip]]);
    return tip ?? null;
  }

  /** A ref is written only after its whole history has arrived, so a download that was cut short is done again. */
  #track(remote: Remote, branches: [name: string, sha: string][]): Promise<void> {
    const wanted = branches.map(([name, sha]): [string, string] => [trackingRef(name), sha]);
    return this.#downloads(async () => {
      if (!existsSync(this.path)) await this.#create(wanted[0]?.[1] ?? '');
      const known = await this.#refs.read(...wanted.map(([ref]) => ref));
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
