import { printable } from '../../../src/protocol/display.ts';
import type { Finding } from '../doctor/finding.ts';
import type { Screen, Style } from './output.ts';
import { printableLine } from './text.ts';

const STYLE: Record<Finding['result'], Style> = { ok: 'green', warning: 'yellow', failed: 'red' };
const MARGIN = 'warning  '.length;

/** Never cut: the fix is at the end. */
export function findingText({ check, result, detail }: Finding, { paint }: Screen): string {
  const text = printable(detail).replaceAll('\n', `\n${' '.repeat(MARGIN)}`);
  return `${paint(STYLE[result], result.padEnd(MARGIN))}${paint('bold', printableLine(check))}: ${text}`;
}
