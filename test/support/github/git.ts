// The real git repositories behind the stand-in. Calls are synchronous, which makes each change atomic.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Files } from '../forge.ts';
import type { Hub, Repo } from './state.ts';

export const gitEnv = (hub: Hub) => ({ PATH: process.env.PATH, HOME: hub.dir, GIT_CONFIG_NOSYSTEM: '1' });

// With no gc, refs stay in loose files, which `headOf` reads without starting git.
const CONFIG = `[core]\nfsync = none\n[receive]\nautogc = false\n[user]\nname = GitHub\nemail = noreply@example.com\n`;

export function dirOf(hub: Hub, repo: Repo) {
  if (repo.dir) return repo.dir;
  const dir = join(hub.dir, `${repo.id}.git`);
  execFileSync('git', ['init', '-q', '--bare', '--template=', '-b', repo.defaultBranch, dir], { env: gitEnv(hub) });
  appendFileSync(join(dir, 'config'), CONFIG);
  if (!repo.workflowsPermission) guardWorkflows(dir);
  return (repo.dir = dir);
}

function guardWorkflows(dir: string) {
  const script = `#!/bin/sh\nexec '${process.execPath}' '${join(import.meta.dirname, 'workflows-hook.ts')}'\n`;
  mkdirSync(join(dir, 'hooks'));
  writeFileSync(join(dir, 'hooks/proc-receive'), script, { mode: 0o755 });
  appendFileSync(join(dir, 'config'), '[receive]\nprocReceiveRefs = refs/heads\n');
}

/** What git printed, or null if it failed. */
export function tryGit(hub: Hub, repo: Repo, args: string[], input = '') {
  const options = { cwd: dirOf(hub, repo), env: gitEnv(hub), input, maxBuffer: Infinity };
  const { status, stdout } = spawnSync('git', args, options);
  return status === 0 ? stdout.toString() : null;
}

export function git(hub: Hub, repo: Repo, args: string[], input = '') {
  const output = tryGit(hub, repo, args, input);
  if (output === null) throw new Error(`git ${args.join(' ')} failed in ${repo.name}`);
  return output.trim();
}

export function headOf(repo: Repo, branch: string) {
  const file = repo.dir && join(repo.dir, 'refs/heads', branch);
  return file && statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8').trim() : null;
}

export function commitFiles(hub: Hub, repo: Repo, branch: string, files: Files, author: string, message: string) {
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}`;
  const parent = headOf(repo, branch) ?? headOf(repo, repo.defaultBranch);
  const script = [
    `commit refs/heads/${branch}`,
    `committer ${author} <${author}@example.com> ${hub.now() / 1000} +0000`,
    data(message),
    ...(parent ? [`from ${parent}`] : []),
    ...Object.entries(files).map(([path, text]) =>
      text === null ? `D ${path}` : `M 644 inline ${path}\n${data(text)}`,
    ),
  ];
  git(hub, repo, ['fast-import', '--quiet'], `${script.join('\n')}\n`);
  return headOf(repo, branch)!;
}

/** The tree that merging would give; null on a conflict. */
export const mergedTree = (hub: Hub, repo: Repo, base: string, head: string) =>
  tryGit(hub, repo, ['merge-tree', '--write-tree', `refs/heads/${base}`, head])?.trim() ?? null;
