// Opens whatever is compressed within a file. A stream is known by its signature wherever it stands, so tar, zip and
// the formats built on them need no reader of their own, and neither a file's name nor its index has to be believed.
import type { Transform } from 'node:stream';
import { constants, createInflateRaw, createZstdDecompress, type Zlib } from 'node:zlib';
import { ByteReader } from './byte-reader.ts';

const MOST_DEPTH = 4;
/** What each try counts as, so that a file of nothing but signatures comes to an end too. */
const BYTES_PER_TRY = 16 * 1024;
const chunkSize = 64 * 1024;

type Decoder = Transform & Zlib;

export interface Unpacking {
  /** Called for the file and for each stream within it. What it returns is given that one's bytes, in order. */
  watch: () => (chunk: Buffer) => void;
  /** How many more bytes may be unpacked. It is counted down, and past it nothing more is opened. */
  allowance: number;
}

/** Raw, since Node's gunzip drops its last output if anything but zeros follows. A stream that is cut gives what it has. */
const inflate = (): Decoder => createInflateRaw({ chunkSize, finishFlush: constants.Z_SYNC_FLUSH });

const ZSTD = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
const GZIP_FLAGS = { checksum: 2, extra: 4, name: 8, comment: 16, reserved: 224 };
const ZIP_DEFLATE = 8;

/** By signature. Each reads the rest of its header, and gives the decoder for what follows, if anything does. */
const FORMATS = new Map<Buffer, (reader: ByteReader) => Promise<Decoder | null> | Decoder>([
  [Buffer.from([0x1f, 0x8b, 0x08]), openGzip],
  [Buffer.from('PK\x03\x04'), openZipEntry],
  [ZSTD, openZstd],
]);

async function openGzip(reader: ByteReader): Promise<Decoder | null> {
  const flags = (await reader.read(7)).readUInt8();
  if (flags & GZIP_FLAGS.reserved) return null;
  if (flags & GZIP_FLAGS.extra) await reader.read((await reader.read(2)).readUInt16LE());
  for (const text of [GZIP_FLAGS.name, GZIP_FLAGS.comment]) if (flags & text) await reader.seek([Buffer.from([0])]);
  if (flags & GZIP_FLAGS.checksum) await reader.read(2);
  return inflate();
}

/** An entry that is only stored, or is in zstd, is found as any other bytes are. */
async function openZipEntry(reader: ByteReader): Promise<Decoder | null> {
  const header = await reader.read(26);
  if (header.readUInt16LE(4) !== ZIP_DEFLATE) return null;
  await reader.read(header.readUInt16LE(22) + header.readUInt16LE(24));
  return inflate();
}

function openZstd(reader: ByteReader): Decoder {
  reader.putBack(ZSTD);
  return createZstdDecompress({ chunkSize });
}

/** Its two bytes are too few to be looked for anywhere but at the start. */
async function openZlib(reader: ByteReader): Promise<Decoder | null> {
  const header = await reader.read(2);
  if ((header.readUInt8() & 0x8f) === 0x08 && header.readUInt16BE() % 31 === 0) return inflate();
  reader.putBack(header);
  return null;
}

async function* decodersIn(reader: ByteReader, unpacking: Unpacking): AsyncGenerator<Decoder> {
  const atStart = unpacking.allowance > 0 && (await openZlib(reader));
  if (atStart) yield atStart;
  for (let mark; unpacking.allowance > 0 && (mark = await reader.seek([...FORMATS.keys()]));) {
    unpacking.allowance -= BYTES_PER_TRY;
    const decoder = await FORMATS.get(mark)?.(reader);
    if (decoder) yield decoder;
  }
}

/** Settles once the decoder has taken what it wants of the chunk, or has given up. */
function write(decoder: Decoder, chunk: Buffer): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => resolve(void decoder.off('close', done));
    decoder.on('close', done).write(chunk, done);
  });
}

/** Feeds the decoder to the end of its stream, and leaves what follows in the reader. */
async function feed(decoder: Decoder, reader: ByteReader): Promise<void> {
  try {
    for (let fed = 0, chunk; !decoder.destroyed && (chunk = await reader.next()); fed += chunk.length) {
      await write(decoder, chunk);
      // At least one byte is used up, or the same signature would be found for ever.
      const used = Math.max(decoder.bytesWritten, 1) - fed;
      if (used < chunk.length) return reader.putBack(chunk.subarray(used));
    }
  } finally {
    decoder.end();
  }
}

async function* decoded(decoder: Decoder, unpacking: Unpacking): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of decoder as AsyncIterable<Buffer>) {
      yield chunk;
      if ((unpacking.allowance -= chunk.length) <= 0) return;
    }
  } catch {
    // It is damaged, or its signature was chance.
  }
}

async function* watched(chunks: AsyncIterable<Buffer>, see: (chunk: Buffer) => void): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    see(chunk);
    yield chunk;
  }
}

/** Reads `file` to its end, with one decoder at a time for each level of nesting. */
export async function unpack(file: AsyncIterable<Buffer>, unpacking: Unpacking, depth = 0): Promise<void> {
  const reader = new ByteReader(watched(file, unpacking.watch()));
  if (depth < MOST_DEPTH) {
    for await (const decoder of decodersIn(reader, unpacking))
      await Promise.all([unpack(decoded(decoder, unpacking), unpacking, depth + 1), feed(decoder, reader)]);
  }
  while (await reader.next());
}
