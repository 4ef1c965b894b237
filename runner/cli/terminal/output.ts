// Results go to stdout, and everything else to stderr.
import { styleText } from 'node:util';
import { printable } from '../../../src/protocol/display.ts';
import { printableJson } from './text.ts';

export type Style = Parameters<typeof styleText>[0];

/** What a view needs to know about where it is shown. */
export interface Screen {
  /** Infinity in a pipe, where nothing is cut. */
  width: number;
  paint: (style: Style, text: string) => string;
}

export const screenOf = (stream: NodeJS.WriteStream): Screen => ({
  width: (stream.isTTY && stream.columns) || Infinity,
  paint: (style, text) => styleText(style, text, { stream }),
});

/** The reader of stdout has gone, as `head` does. The command unwinds and ends quietly. */
export class OutputClosed extends Error {}

/** Resolves once the text is written, so a slow reader slows the command down and nothing piles up. */
export function write(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(error.code === 'EPIPE' ? new OutputClosed() : error);
      else resolve();
    });
  });
}

/** A command's result: `data` under `--json`, else the lines of `view`, which must have made them printable. */
export function present(
  { json }: { json?: boolean },
  data: unknown,
  view: (screen: Screen) => string[],
): Promise<void> {
  const lines = json ? [printableJson(data, 2)] : view(screenOf(process.stdout));
  return write(lines.map((line) => `${line}\n`).join(''));
}

export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
