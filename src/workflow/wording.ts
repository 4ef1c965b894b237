// Everything that Sluice says on the tracker and the forge, apart from reasons.
import type { Finding } from '../protocol/answers.ts';
import type { Cost } from '../protocol/cost.ts';
import { formatCost, shortSha, timestamp } from '../protocol/display.ts';
import { shortKey } from '../protocol/keys.ts';
import type { Outcome } from '../protocol/outcome.ts';
import { RESERVATION_MARKER } from '../protocol/reservation.ts';
import type { Answered } from '../protocol/result.ts';
import { clip, oneLine } from '../protocol/text.ts';
import { Gate } from '../protocol/vocabulary.ts';
import { sanitize } from './sanitize.ts';
import type { Change } from './state.ts';

/** Well under GitHub's 65,536 characters. */
const COMMENT_LIMIT = 40_000;

const paragraphs = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join('\n\n');
const line = (text: string): string => sanitize(oneLine(text));

const short = (sha: string): string => shortSha(sha, 10);
/** `12` for `acme/api#12`. */
const bareKey = (key: string): string => shortKey(key).replace('#', '');

export function branchName(key: string, title: string, generation: number): string {
  const words = title.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const slug = (words.match(/[a-z0-9]+/g) ?? []).join('-').slice(0, 40).replace(/-$/, '');
  return `${branchPrefix(key)}${slug || 'change'}${generation > 0 ? `-${generation + 1}` : ''}`;
}

export const branchPrefix = (key: string): string => `fix/issue-${bareKey(key)}-`;

export const closes = (key: string): string => `Closes ${shortKey(key)}`;

export function reservation(about: { stage: string; harness: string; runner: string; at: number }): string {
  const where = ` with ${about.harness} on runner \`${about.runner}\``;
  return `${RESERVATION_MARKER}\nSluice is working on this: stage \`${about.stage}\`${where}, since ${timestamp(about.at)}.`;
}

/** It carries no release marker, which would also end a reservation that someone else made first. */
export const RELEASED = 'Sluice is not working on this at present.';

export function outcomeComment(outcome: Outcome, { pull, head, branch }: Change, advice: string | null): string {
  return paragraphs(
    `WARD-OUTCOME: ${outcome.status} - ${line(outcome.summary) || 'no summary given'}`,
    sanitize(outcome.retrospective),
    pull ? `Pull request: #${pull.number}` : head && `The commits so far are on \`${branch}\`.`,
    advice,
  );
}

export const question = (reason: string, label: string): string =>
  paragraphs(
    'Sluice needs an answer before it can work on this.',
    sanitize(reason),
    `Reply, then remove \`${label}\`.`,
  );

/** Forgejo takes a leading `WIP` for a draft. */
export const pullTitle = (title: string, key: string): string =>
  clip(line(title).replace(/^(?:(?:\[wip\]|wip:)\s*)+/i, ''), 200) || `Issue ${bareKey(key)}`;

export function pullBody(key: string, { outcome, verify, leftOut, pullTemplate }: Answered): string {
  return paragraphs(
    closes(key),
    outcome && line(outcome.summary),
    verify === 'passed'
      ? "The repository's `verify` command passed in a fresh clone of this change."
      : '**Unverified:** the repository has no `verify` command, so Sluice ran no tests on this change.',
    leftOut.length > 0 && `Sluice left out what looked like litter, including: ${line(leftOut.join(', '))}.`,
    pullTemplate && `---\n\n${pullTemplate.trim()}`,
  );
}

export function listFindings(findings: Finding[]): string {
  const items = findings.map(({ severity, file, line: at, issue }) => {
    const place = file ? ` ${file}${at ? `:${at}` : ''}` : '';
    return `- [${severity}]${place}: ${issue}`;
  });
  return clip(items.join('\n'), COMMENT_LIMIT);
}

export const minorFindings = (findings: Finding[], sha: string): string =>
  paragraphs(
    `The security review of ${short(sha)} found nothing high or critical. It noted:`,
    sanitize(listFindings(findings)),
  );

const SUMMARY_START = '<!-- sluice-gates -->';
const SUMMARY_END = '<!-- /sluice-gates -->';

function gateTable({ verdicts, head }: Change): string {
  const rows = Gate.options.map((gate) => {
    const last = verdicts.find((each) => each.gate === gate);
    if (!last) return [gate, 'pending', '', '', ''];
    const verdict = last.sha === head?.sha ? last.verdict : `pending (was: ${last.verdict})`;
    const note = line(last.note).replace(/[\\|]/g, '\\$&');
    return [gate, verdict, short(last.sha), note, formatCost({ ...last, costIsPartial: last.costUsd === 0 })];
  });
  const table = [['Gate', 'Verdict', 'Commit', 'Evidence', 'Cost'], Array<string>(5).fill('---'), ...rows];
  return table.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** The part of a pull request's description that Sluice keeps up to date. */
export function pullSummary(change: Change, cost: Cost, gated: boolean): string {
  const agents = change.agents.map(({ harness, model }) => `${harness} (${line(model ?? 'default model')})`);
  const madeWith = agents.length > 0 ? `Made with ${agents.join(', ')}. ` : '';
  return paragraphs(gated && gateTable(change), `${madeWith}Cost of the issue: ${formatCost(cost)}.`);
}

/** Replaces Sluice's summary and leaves the rest of the description, which people may have edited. */
export function withSummary(body: string, summary: string): string {
  const section = `${SUMMARY_START}\n\n${summary}\n\n${SUMMARY_END}`;
  const start = body.indexOf(SUMMARY_START);
  const end = body.indexOf(SUMMARY_END, start);
  if (start === -1 || end === -1) return paragraphs(body, section);
  return body.slice(0, start) + section + body.slice(end + SUMMARY_END.length);
}
