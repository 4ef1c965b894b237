// The ways in which a secret can be written.

/** Anything shorter would match ordinary text. */
const SHORTEST = 6;

/** A secret in base64 or hex, reduced to its letters and digits. That makes base64 and base64url the same. */
export interface Encoding {
  symbols: string;
  /** How many of them in a row stand for `SHORTEST` bytes, and so cannot be chance. */
  telling: number;
}

export interface Spellings {
  /** Found only whole, and exactly so. */
  literals: string[];
  /** Found however they are wrapped or spaced. */
  encodings: Encoding[];
}

/** The characters at its edges also depend on its neighbours, which leaves one less than four for three bytes. */
const TELLING_BASE64 = (SHORTEST * 4) / 3 - 1;
export const TELLING_HEX = SHORTEST * 2;

/** The base64 characters that the secret alone decides, at each of the three offsets it can have in a longer text. */
function base64Cores(secret: string, alphabet: 'base64' | 'base64url' = 'base64'): string[] {
  return [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString(alphabet).slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

const symbolsOf = (core: string): string => core.replace(/[+/_-]/g, '');

function encodingsOf(secret: string): Encoding[] {
  const hex = Buffer.from(secret).toString('hex');
  return [
    ...base64Cores(secret).map((core) => ({ symbols: symbolsOf(core), telling: TELLING_BASE64 })),
    ...[hex, hex.toUpperCase()].map((symbols) => ({ symbols, telling: TELLING_HEX })),
  ].filter(({ symbols, telling }) => symbols.length >= telling);
}

function literalsOf(secret: string): string[] {
  const cores = [...base64Cores(secret), ...base64Cores(secret, 'base64url')];
  const tooFewSymbols = cores.filter((core) => symbolsOf(core).length < TELLING_BASE64);
  return [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1), ...tooFewSymbols];
}

export function spellingsOf(secrets: readonly string[]): Spellings {
  const known = [...new Set(secrets.map((secret) => secret.trim().toWellFormed()))].filter(
    (secret) => secret.length >= SHORTEST,
  );
  return { literals: [...new Set(known.flatMap(literalsOf))], encodings: known.flatMap(encodingsOf) };
}
