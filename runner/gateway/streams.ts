// Turns the bytes of a message into what they say, a piece at a time.
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';
import { EventStreamCodec, getChunkedStream } from '@smithy/core/event-streams';
import { createParser } from 'eventsource-parser';
import * as z from 'zod';
import { jsonOf } from '../system/json.ts';

const DECODERS: Record<string, (() => Transform) | undefined> = {
  gzip: createUnzip,
  deflate: createUnzip,
  br: createBrotliDecompress,
  zstd: createZstdDecompress,
};

export function decoded(message: IncomingMessage): Readable {
  const decoder = DECODERS[message.headers['content-encoding'] ?? ''];
  return decoder ? pipeline(message, decoder(), () => {}) : message;
}

/** The JSON events of a reply. Each is given before the chunk after it is read. */
export function eventsOf(contentType: string, chunks: AsyncIterable<Buffer>): AsyncGenerator {
  if (contentType.includes('amazon.eventstream')) return bedrockEvents(chunks);
  return contentType.includes('json') ? wholeReply(chunks) : serverSentEvents(chunks);
}

async function* wholeReply(chunks: AsyncIterable<Buffer>): AsyncGenerator {
  // Gemini streams a JSON array to a client that does not ask for events.
  yield* [jsonOf(await text(chunks))].flat();
}

async function* serverSentEvents(chunks: AsyncIterable<Buffer>): AsyncGenerator {
  const events: unknown[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(jsonOf(data)) });
  const decoder = new TextDecoder();
  for await (const chunk of chunks) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* events.splice(0);
  }
}

const BedrockChunk = z.object({ bytes: z.string() });

async function* bedrockEvents(chunks: AsyncIterable<Buffer>): AsyncGenerator {
  const codec = new EventStreamCodec(
    (bytes) => Buffer.from(bytes).toString(),
    (words) => Buffer.from(words),
  );
  for await (const frame of getChunkedStream(chunks)) {
    const payload = jsonOf(Buffer.from(codec.decode(frame).body).toString());
    const chunk = BedrockChunk.safeParse(payload).data;
    yield chunk ? jsonOf(Buffer.from(chunk.bytes, 'base64').toString()) : { error: payload };
  }
}
