// What a repository tells Sluice. It is read from the mirror at the base commit, so no agent can have changed it.
import { clip, sameName } from '../../src/protocol/text.ts';
import type { AgentStage } from '../../src/protocol/vocabulary.ts';
import { EXIT, Failure } from '../system/failure.ts';
import { decode, readBlobs } from './blobs.ts';
import { pathsIn } from './git.ts';
import { type Instructions, readInstructions } from './instructions.ts';
import { parseRepoConfig, REPO_CONFIG, type RepoConfig } from './repo-config.ts';

/** Sluice's own files are refused past this many bytes; documents are cut at this many characters. */
const FILE_LIMIT = 64 * 1024;
const FOLDERS = ['.github/', '.forgejo/', '.gitea/', '', 'docs/'];
const PROMPTS = '.sluice/prompts/';

interface RepoDocument {
  path: string;
  text: string;
}

export interface RepoFiles {
  config: RepoConfig;
  /** Replaces Sluice's own prompt for the stage. */
  prompt: string | null;
  instructions: Instructions;
  securityPolicy: RepoDocument | null;
  pullTemplate: string | null;
}

const inUsualPlaces = (name: string): string[] =>
  FOLDERS.flatMap((folder) => ['.md', '.txt', '.rst', ''].map((suffix) => `${folder}${name}${suffix}`));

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
  const all = await pathsIn(mirror, base);
  const listed = all.filter((path) => [...FOLDERS, PROMPTS].includes(path.slice(0, path.lastIndexOf('/') + 1)));
  const present = (names: string[]): string[] => names.flatMap((name) => listed.filter((path) => sameName(path, name)));
  const found = {
    config: listed.filter((path) => path === REPO_CONFIG),
    prompt: present([`${PROMPTS}${stage}.md`]),

    securityPolicy: present(inUsualPlaces('SECURITY')),
    pullTemplate: present(inUsualPlaces('PULL_REQUEST_TEMPLATE')),
  };
  const blobs = await readBlobs(mirror, base, Object.values(found).flat());

  const own = ([path]: string[]): string => (path === undefined ? '' : ownText(path, blobs.get(path)));
  function document(paths: string[]): RepoDocument | null {
    for (const path of paths) {
      const bytes = blobs.get(path);
      const text = bytes && decode(bytes);
      if (text?.trim()) return { path, text: clip(text, FILE_LIMIT) };
    }
    return null;
  }
  return {
    config: parseRepoConfig(own(found.config)),
    prompt: own(found.prompt).trim() || null,
    instructions: await readInstructions(mirror, base, all),
    securityPolicy: document(found.securityPolicy),
    pullTemplate: document(found.pullTemplate)?.text ?? null,
  };
}
