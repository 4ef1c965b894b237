// Keeps known secrets out of whatever leaves the machine.

/** Anything shorter would match ordinary text. */
const SHORTEST = 6;
const MARK = '[redacted]';

/** The base64 characters that the secret alone decides, at each of the three offsets it can have in a longer text. */
function base64Cores(secret: string): string[] {
  return [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString('base64').slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

function spellings(secrets: readonly string[]): string[] {
  const all = secrets
    .map((secret) => secret.trim().toWellFormed())
    .filter((secret) => secret.length >= SHORTEST)
    .flatMap((secret) => [
      secret,
      encodeURIComponent(secret),
      JSON.stringify(secret).slice(1, -1),
      ...base64Cores(secret),
    ]);
  return [...new Set(all)];
}

/** Where an end of `text` begins that more text could complete to `secret`. */
function unfinishedAt(text: string, secret: string): number {
  const first = secret.charAt(0);
  let at = text.indexOf(first, text.length - secret.length + 1);
  while (at !== -1 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at === -1 ? text.length : at;
}

/** Redacts one stream. It holds back only an ending that may be the start of a secret. */
export class Redactor {
  readonly #secrets: string[];
  #held = '';
  /** Where the last mark's cover ends, counted from the start of `#held`. Secrets that overlap or touch share a mark. */
  #covered = -1;

  constructor(secrets: readonly string[]) {
    this.#secrets = spellings(secrets);
  }

  push(chunk: string): string {
    const text = this.#held + chunk;
    return this.#release(text, Math.min(text.length, ...this.#secrets.map((secret) => unfinishedAt(text, secret))));
  }

  end(): string {
    return this.#release(this.#held, this.#held.length);
  }

  #release(text: string, upTo: number): string {
    const spans: [number, number][] = [];
    for (const secret of this.#secrets) {
      for (let at = text.indexOf(secret); at !== -1 && at < upTo; at = text.indexOf(secret, at + 1)) {
        spans.push([at, at + secret.length]);
      }
    }
    let shown = '';
    let covered = this.#covered;
    for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
      if (from > covered) shown += text.slice(Math.max(covered, 0), from) + MARK;
      covered = Math.max(covered, to);
    }
    this.#held = text.slice(upTo);
    this.#covered = covered - upTo;
    return shown + text.slice(Math.max(covered, 0), upTo);
  }
}

export function redact(text: string, secrets: readonly string[]): string {
  const redactor = new Redactor(secrets);
  return redactor.push(text) + redactor.end();
}

/** Whether a secret occurs anywhere in these bytes, even across chunks. */
export async function holdsSecret(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  secrets: readonly string[],
): Promise<boolean> {
  const needles = spellings(secrets).map((secret) => Buffer.from(secret));
  const overlap = Math.max(1, ...needles.map((needle) => needle.length));
  let window = Buffer.alloc(0);
  for await (const chunk of chunks) {
    window = Buffer.concat([window.subarray(-overlap), chunk]);
    if (needles.some((needle) => window.includes(needle))) return true;
  }
  return false;
}
