// A repository's instructions to agents. Claude Code reads them by itself only together with the branch's hooks and MCP
// servers, so Sluice reads them from the base and puts them in the prompt, for every harness.
import { posix } from 'node:path';
import { clip } from '../../src/protocol/text.ts';
import { decode, readBlobs } from './blobs.ts';
import { diff } from './git.ts';

const TOTAL_LIMIT = 64 * 1024;
/** As deep as Claude Code follows them. */
const IMPORT_DEPTH = 5;

const GUIDE = /(?:^|\/)(?:AGENTS|CLAUDE)\.md$|(?:^|\/)\.claude\/rules\/.+\.md$/i;
const SKILL = /(?:^|\/)\.(?:claude|agents)\/skills\/[^/]+\/SKILL\.md$/;
/** What one harness or another takes as instructions from the folder that it runs in. */
const STEERS_AGENTS =
  /(?:^|\/)(?:(?:AGENTS?|CLAUDE|GEMINI|CONTEXT)(?:\.\w+)?\.md|\.goosehints|\.cursorrules|opencode\.jsonc?|\.github\/copilot-instructions\.md)$|(?:^|\/)\.(?:agents|claude|codex|cursor|gemini|goose|opencode)\//i;
const OF_OTHERS = /(?:^|\/)(?:node_modules|vendor|third[_-]party)\//;

export interface Instructions {
  files: { path: string; text: string }[];
  /** Files that the agent is only told about: skills, and what did not fit. */
  others: string[];
}

/** The paths that a file at `path` imports with `@path`. In code, that is only text. */
function importsOf(path: string, text: string): string[] {
  const prose = text.replace(/^(`{3,}|~{3,})[^]*?^\1|`[^`\n]*`/gm, '');
  return [...prose.matchAll(/(?<=^|\s)@((?:\\ |\S)+)/g)].flatMap(([, target = '']) =>
    [target, target.replace(/[.,;:)]+$|#.*/, '')].map((name) =>
      posix.join(posix.dirname(path), name.replaceAll('\\ ', ' ')),
    ),
  );
}

/** `paths` are all that the commit has. */
export async function readInstructions(mirror: string, commit: string, paths: string[]): Promise<Instructions> {
  const own = paths.filter((path) => (GUIDE.test(path) || SKILL.test(path)) && !OF_OTHERS.test(path));
  const depthOf = (path: string): number => path.replace(/\.claude\/.*/, '').split('/').length;
  const guides = own.filter((path) => GUIDE.test(path)).toSorted((a, b) => depthOf(a) - depthOf(b));
  const found: Instructions = { files: [], others: own.filter((path) => SKILL.test(path)) };
  const unread = new Set(guides.length > 0 ? paths : []);
  let room = TOTAL_LIMIT;

  async function add(wanted: string[], depth: number): Promise<void> {
    const blobs = await readBlobs(
      mirror,
      commit,
      wanted.filter((path) => unread.delete(path)),
    );
    for (const [path, bytes] of blobs) {
      const text = decode(bytes);
      // One file is often a link to another.
      if (!text.trim() || found.files.some((file) => file.text === text)) continue;
      if (text.length > room) found.others.push(path);
      if (text.length > room && found.files.length > 0) continue;
      found.files.push({ path, text: clip(text, room) });
      room -= text.length;
      if (depth < IMPORT_DEPTH) await add(importsOf(path, text), depth + 1);
    }
  }
  await add(guides, 0);
  return found;
}

/** The instructions that differ between the two commits. `imported` are those that only an import makes so. */
export async function changedInstructions(
  mirror: string,
  base: string,
  head: string,
  imported: string[],
): Promise<string[]> {
  const changed = (await diff(mirror, base, head)).map(({ path }) => path);
  return changed.filter((path) => STEERS_AGENTS.test(path) || (imported.includes(path) && /\.(?:md|txt)$/i.test(path)));
}
