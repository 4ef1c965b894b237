import { type Client, connect } from '../client.ts';
import { type EmbeddedOptions, startEmbedded } from '../embedded/start.ts';

/** Runs the embedded Worker for as long as `body` takes. */
export async function withEmbedded<Result>(
  options: EmbeddedOptions,
  body: (client: Client, url: string) => Promise<Result>,
): Promise<Result> {
  const { url, adminToken, close } = await startEmbedded(options);
  try {
    return await body(connect({ url, token: adminToken }), url);
  } finally {
    await close();
  }
}
