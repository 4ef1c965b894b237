import stripAnsi from 'strip-ansi';
import * as z from 'zod';
import { clip } from './text.ts';

const SUMMARY_LIMIT = 500;
const RETROSPECTIVE_LIMIT = 8000;

export const Outcome = z.object({
  status: z.enum(['done', 'blocked', 'failed']),
  summary: z.string().overwrite((text) => clip(text, SUMMARY_LIMIT)),
  retrospective: z.string().overwrite((text) => clip(text, RETROSPECTIVE_LIMIT)),
});
export type Outcome = z.infer<typeof Outcome>;

const DECORATION = /^(?:[\s>*_`#•-]|\d+[.)])*/;
const MARKER = /^ward-outcome[*_`]*:[\s*_`]*(done|blocked|failed)(?![a-z0-9])(.*)$/i;
/** `done|blocked|failed` or `done - <summary>` is the instruction, not an answer. */
const TEMPLATE = /^\s*(?:[|/,]|or\b)\s*(?:done|blocked|failed)\b|^[\s:-]*<[\w -]+>[\s`]*$/i;
const FENCE = /^\s*(?:```|~~~)/;

/** The last outcome line in `text`, with the prose that follows it (else the prose before it) as retrospective. */
export function parseOutcome(text: string): Outcome | null {
  const lines = stripAnsi(text).split(/\r\n?|\n/);
  let fenced = false;
  let found: { at: number; status: string; rest: string } | null = null;
  for (const [at, line] of lines.entries()) {
    if (FENCE.test(line)) fenced = !fenced;
    const [, status, rest = ''] = MARKER.exec(line.replace(DECORATION, '')) ?? [];
    if (status && !fenced && !TEMPLATE.test(rest)) found = { at, status, rest };
  }
  if (!found) return null;
  const after = lines.slice(found.at + 1).join('\n');
  const before = lines.slice(0, found.at).join('\n');
  return {
    status: Outcome.shape.status.parse(found.status.toLowerCase()),
    summary: summaryIn(found.rest),
    retrospective: clip(after.trim() || before.trim(), RETROSPECTIVE_LIMIT),
  };
}

/** Drops the separator, and the closing half of any decoration that opened before the marker. */
function summaryIn(rest: string): string {
  const text = clip(rest.replace(/^[*_`]*[\s:.–—-]*/, '').trim(), SUMMARY_LIMIT);
  const isUnpaired = (mark: string): boolean => text.endsWith(mark) && text.split(mark).length % 2 === 0;
  const closer = ['**', '`'].find(isUnpaired);
  return closer ? text.slice(0, -closer.length) : text;
}

/** An outcome that Sluice states itself, within the wire's limits. */
export function outcomeOf(status: Outcome['status'], summary: string, retrospective = ''): Outcome {
  return { status, summary: clip(summary, SUMMARY_LIMIT), retrospective: clip(retrospective, RETROSPECTIVE_LIMIT) };
}
