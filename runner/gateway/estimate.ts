// Guesses a call's tokens where its provider has not said them.
import { SECOND } from '../../src/protocol/duration.ts';
import type { Counts } from './formats/format.ts';

const CHARACTERS_PER_TOKEN = 4;
/** Reasoning is billed but not streamed, so only the time that it took shows it. */
const TOKENS_PER_SECOND = 50;
/** A picture is billed by its size on screen, and not by its bytes. */
const TOKENS_PER_FILE = 3000;
const INLINE_FILE = /(?:;base64,|"data": ?")[\w+/]+/g;

function tokensIn(bytes: Buffer): number {
  const mostCharacters = TOKENS_PER_FILE * CHARACTERS_PER_TOKEN;
  const text = bytes.toString('latin1').replace(INLINE_FILE, (file) => file.slice(0, mostCharacters));
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN);
}

/** As far as `body` begins like the last request that was answered, it is in the provider's cache. */
export function estimateInput(body: Buffer, earlier: Buffer): Pick<Counts, 'input' | 'cacheRead'> {
  let shared = 0;
  while (shared < body.length && body[shared] === earlier[shared]) shared++;
  return { input: tokensIn(body), cacheRead: tokensIn(body.subarray(0, shared)) };
}

export const estimateOutput = (characters: number, elapsedMs: number): number =>
  Math.max(Math.ceil(characters / CHARACTERS_PER_TOKEN), Math.floor(elapsedMs / SECOND) * TOKENS_PER_SECOND);
