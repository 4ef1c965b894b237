import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { MINUTE } from '../../../src/protocol/duration.ts';
import { tail } from '../../../src/protocol/text.ts';
import { Failure } from '../../system/failure.ts';
import { resolveOptional } from '../../system/optional.ts';

const TIMEOUT_MS = 10 * MINUTE;
const ERROR_LIMIT = 4000;
const LOGGED_OUT = /set a CLOUDFLARE_API_TOKEN/;

/** Where wrangler describes a deploy for programs, one JSON object to a line. */
export const OUTPUT_FILE = 'output.jsonl';

/** Runs one command, with `input` on its stdin, and gives its stdout. */
export type Wrangler = (args: string[], input?: string) => Promise<string>;

/** This package's wrangler, on the wrangler.toml in `folder`. It has no terminal, so it asks no questions. */
export function wranglerIn(folder: string, env: NodeJS.ProcessEnv): Wrangler {
  const bin = join(dirname(resolveOptional('wrangler/package.json', 'Deploying')), 'bin/wrangler.js');
  const run = execa({
    cwd: folder,
    extendEnv: false,
    env: {
      ...env,
      WRANGLER_OUTPUT_FILE_PATH: join(folder, OUTPUT_FILE),
      // At any other level, stdout is empty or holds more than the answer.
      WRANGLER_LOG: 'log',
      // Its log file would otherwise outlive the deploy.
      WRANGLER_LOG_PATH: folder,
      WRANGLER_HIDE_BANNER: 'true',
      WRANGLER_SEND_METRICS: 'false',
      WRANGLER_SEND_ERROR_REPORTS: 'false',
    },
    timeout: TIMEOUT_MS,
    reject: false,
  });

  return async (args, input = '') => {
    const result = await run({ input })(process.execPath, [bin, ...args, '--config', 'wrangler.toml']);
    if (!result.failed) return result.stdout;
    // With --json, some commands print their error to stdout.
    const said = stripVTControlCharacters(result.stderr.trim() || result.stdout).replace(/^.*Logs were written.*/m, '');
    if (LOGGED_OUT.test(said)) {
      throw new Failure(`You are not logged in to Cloudflare. Set CLOUDFLARE_API_TOKEN, or run: node '${bin}' login`);
    }
    throw new Failure(
      `wrangler ${args.join(' ')} failed:\n${tail(said.trim() || `${result.shortMessage}`, ERROR_LIMIT)}`,
    );
  };
}

/** Null if the command failed because what it asked about does not exist, which wrangler says only in words. */
export async function unlessAbsent(answer: Promise<string>, words: string): Promise<string | null> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof Failure && error.message.includes(words)) return null;
    throw error;
  }
}
