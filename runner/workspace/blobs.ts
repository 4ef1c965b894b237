import { gitBytes } from './git.ts';

/** The bytes of each path that is a file, or a link to a file of the same commit. */
export async function readBlobs(gitDir: string, commit: string, paths: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const asked = paths.filter((path) => !path.includes('\n'));
  if (asked.length === 0) return blobs;
  const input = asked.map((path) => `${commit}:${path}\n`).join('');
  const output = await gitBytes(gitDir, ['cat-file', '--batch=%(objecttype) %(objectsize)', '--follow-symlinks'], {
    input,
  });
  let at = 0;
  for (const path of asked) {
    const headerEnd = output.indexOf('\n', at);
    const [, type, size] = /^(\w+) (\d+)$/.exec(output.toString('utf8', at, headerEnd)) ?? [];
    at = headerEnd + 1;
    if (type === 'blob') blobs.set(path, output.subarray(at, at + Number(size)));
    if (size !== undefined) at += Number(size) + 1;
  }
  return blobs;
}

export const decode = (bytes: Buffer, fatal = false): string =>
  new TextDecoder('utf-8', { fatal }).decode(bytes).replaceAll('\r\n', '\n');
