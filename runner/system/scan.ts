// Whether files hold a known secret.
import { EncodedSearch } from './encoded.ts';
import { spellingsOf } from './spellings.ts';
import { unpack } from './unpack.ts';

/** How much is unpacked. Each file has a bound of its own, so that one bomb does not hide the others' contents. */
const MOST_UNPACKED = { file: 512 * 2 ** 20, all: 2 * 2 ** 30 };
/** How many times its length an encoded secret can take up, once it is spaced, wrapped and indented. */
const SPREAD = 8;

type File = AsyncIterable<Buffer>;

/** Only a whole secret counts: its pieces, such as a key's usual prefix, are no reason to refuse a commit. */
export async function holdsSecret(
  files: AsyncIterable<File> | Iterable<File>,
  secrets: readonly string[],
  mostUnpacked = MOST_UNPACKED,
): Promise<boolean> {
  const { literals, encodings } = spellingsOf(secrets);
  if (literals.length === 0) return false;
  const needles = literals.map((literal) => Buffer.from(literal));
  const encoded = new EncodedSearch(encodings);
  const overlap = SPREAD * Math.max(...encodings.map(({ symbols }) => symbols.length), 32);

  let found = false;
  const watch = (): ((chunk: Buffer) => void) => {
    let window = Buffer.alloc(0);
    return (chunk) => {
      window = Buffer.concat([window.subarray(-overlap), chunk]);
      found ||= needles.some((needle) => window.includes(needle));
      found ||= encoded.read(window.toString('latin1')).runs.some(({ whole }) => whole);
    };
  };

  let left = mostUnpacked.all;
  for await (const file of files) {
    const allowance = Math.min(mostUnpacked.file, left);
    const unpacking = { watch, allowance };
    await unpack(file, unpacking);
    if (found) return true;
    left -= allowance - unpacking.allowance;
  }
  return false;
}
