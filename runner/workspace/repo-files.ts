// What a repository tells Sluice. It is read from the mirror at the base commit, so no agent can have changed it.
import { clip, sameName } from '../../src/protocol/text.ts';
import type { AgentStage } from '../../src/protocol/vocabulary.ts';
import { EXIT, Failure } from '../system/failure.ts';
import { git, gitBytes, records } from './git.ts';
import { parseRepoConfig, REPO_CONFIG, type RepoConfig } from './repo-config.ts';

/** Sluice's own files are refused past this many bytes; documents are cut at this many characters. */
const FILE_LIMIT = 64 * 1024;
const FOLDERS = ['.github/', '.forgejo/', '.gitea/', '', 'docs/'];
const PROMPTS = '.sluice/prompts/';

export interface RepoDocument {
  path: string;
  text: string;
}

export interface RepoFiles {
  config: RepoConfig;
  /** Replaces Sluice's own prompt for the stage. */
  prompt: string | null;
  /** AGENTS.md, or else CLAUDE.md. */
  guide: RepoDocument | null;
  securityPolicy: RepoDocument | null;
  pullTemplate: string | null;
}

const inUsualPlaces = (name: string): string[] =>
  FOLDERS.flatMap((folder) => ['.md', '.txt', '.rst', ''].map((suffix) => `${folder}${name}${suffix}`));

/** The bytes of each path that is a file, or a link to a file of the same commit. */
async function readBlobs(mirror: string, commit: string, paths: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  if (paths.length === 0) return blobs;
  const input = paths.map((path) => `${commit}:${path}\n`).join('');
  const output = await gitBytes(mirror, ['cat-file', '--batch=%(objecttype) %(objectsize)', '--follow-symlinks'], {
    input,
  });
  let at = 0;
  for (const path of paths) {
    const headerEnd = output.indexOf('\n', at);
    const [, type, size] = /^(\w+) (\d+)$/.exec(output.toString('utf8', at, headerEnd)) ?? [];
    at = headerEnd + 1;
    if (type === 'blob') blobs.set(path, output.subarray(at, at + Number(size)));
    if (size !== undefined) at += Number(size) + 1;
  }
  return blobs;
}

const decode = (bytes: Buffer, fatal: boolean): string =>
  new TextDecoder('utf-8', { fatal }).decode(bytes).replaceAll('\r\n', '\n');

/** Sluice obeys this file, so it is taken whole or refused. */
function ownText(path: string, bytes: Buffer | undefined): string {
  if (!bytes) throw new Failure(`${path} is not a file, or a link to a file in the repository.`, EXIT.usage);
  if (bytes.length > FILE_LIMIT) throw new Failure(`${path} is larger than ${FILE_LIMIT / 1024} KiB.`, EXIT.usage);
  try {
    return decode(bytes, true);
  } catch {
    throw new Failure(`${path} is not UTF-8 text. Save it as UTF-8.`, EXIT.usage);
  }
}

export async function readRepoFiles(mirror: string, base: string, stage: AgentStage): Promise<RepoFiles> {
  const folders = [...FOLDERS, PROMPTS].map((folder) => folder || '.');
  const listed = records(await git(mirror, ['ls-tree', '-z', '--name-only', base, '--', ...folders]), '\0');
  const present = (names: string[]): string[] => names.flatMap((name) => listed.filter((path) => sameName(path, name)));
  const found = {
    config: listed.filter((path) => path === REPO_CONFIG),
    prompt: present([`${PROMPTS}${stage}.md`]),
    guide: present(['AGENTS.md', 'CLAUDE.md']),
    securityPolicy: present(inUsualPlaces('SECURITY')),
    pullTemplate: present(inUsualPlaces('PULL_REQUEST_TEMPLATE')),
  };
  const blobs = await readBlobs(mirror, base, Object.values(found).flat());

  const own = ([path]: string[]): string => (path === undefined ? '' : ownText(path, blobs.get(path)));
  function document(paths: string[]): RepoDocument | null {
    for (const path of paths) {
      const bytes = blobs.get(path);
      const text = bytes && decode(bytes, false);
      if (text?.trim()) return { path, text: clip(text, FILE_LIMIT) };
    }
    return null;
  }
  return {
    config: parseRepoConfig(own(found.config)),
    prompt: own(found.prompt).trim() || null,
    guide: document(found.guide),
    securityPolicy: document(found.securityPolicy),
    pullTemplate: document(found.pullTemplate)?.text ?? null,
  };
}
