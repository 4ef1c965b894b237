// Why an issue is in its state. A reason is stored as a code with its fields, and only this file puts it into words.
import * as z from 'zod';
import { Cost } from './cost.ts';
import { dollars, formatCost, grouped, shortSha, timestamp } from './display.ts';
import { formatDuration } from './duration.ts';
import { NEEDS_TRIAGE_LABEL, QUARANTINE_LABEL } from './labels.ts';
import { Bound, OutageCause } from './result.ts';

interface Definition<Shape extends z.ZodRawShape = z.ZodRawShape> {
  fields: Shape;
  words(fields: z.infer<z.ZodObject<Shape>>, key: string): string;
  /** The command with which a person moves the issue on. */
  command?: 'retry' | 'approve';
}

const reason = <Shape extends z.ZodRawShape>(
  fields: Shape,
  words: Definition<Shape>['words'],
  command?: Definition['command'],
): Definition<Shape> => ({ fields, words, command });

const [text, texts, int] = [z.string(), z.array(z.string()), z.int()];

const UNAPPROVED = {
  stranger: 'Its author has no write access',
  'text-changed': 'Its text may have changed since it was approved',
  'comment-edited': 'A comment was edited after it was approved',
};

const UNKNOWN_BLOCKERS = {
  'not-found': (names: string): string =>
    `Blocked by ${names}, which cannot be found with Sluice's token. Correct or remove that in the issue, or give the token access.`,
  elsewhere: (names: string): string =>
    `Blocked by ${names}, which Sluice cannot look up on this host. Once that is done, strike it out or remove it from the issue.`,
  'too-many': (names: string): string =>
    `It names more blockers than Sluice looks up, from ${names} on. Strike out or remove those that are done.`,
  'too-long': (): string => 'Its text is too long to read to the end, where it seems to name a blocker. Shorten it.',
};

const AWAITED = {
  'branch-rules': "what its base's rules require, such as an approval",
  checks: 'its checks',
  'checks-access': 'a token that may read both its check runs and its statuses',
  'checks-approval': 'a person to let its checks run',
  'checks-cancelled': 'a person to run its cancelled checks again',
  'checks-to-start': 'checks to start',
  'checks-to-settle': 'its checks to stay green',
  conflict: 'the forge to confirm a conflict',
  'mark-ready': 'someone to mark it ready',
  retargeted: 'a person to merge it, since its base was changed',
  reviewer: 'a reviewer who asked for changes to look again',
  'stopped-job': 'a stopped job to end',
};

const BOUNDS: Record<Bound, string> = {
  time: 'It reached its time limit',
  silence: 'The agent stayed silent past max_silence',
  turns: 'It used all its turns (max_turns)',
  tokens: 'It used all its tokens (token_budget)',
  money: 'It used all its money (max_budget_usd)',
  progress: 'The agent stopped making progress',
  memory: "It passed its runner's limit on memory (--memory)",
  processes: "It passed its runner's limit on processes (--processes)",
  disk: "It ran out of disk space (--disk, or its runner's disk filled up)",
};

const QUARANTINES = {
  attempts: (count: number): string => `${count} attempts gave no usable answer`,
  rejections: (): string => 'rejected twice',
  ci: (): string => 'CI failed twice',
  conflicts: (): string => 'it conflicted with its base three times',
  reviews: (): string => 'reviewers keep asking for changes',
  size: (count: number, limit: number): string => `about ${count} lines, over the limit of ${limit}; split the issue`,
};

/** What an issue had cost when a budget stopped it. Older ledgers did not store it. */
const SPENDING = { spent: Cost.optional(), lostJobs: int.optional() };

function withSpending(words: string, { spent, lostJobs }: Fields<typeof SPENDING>): string {
  const lost = lostJobs ? ', counting what its lost jobs may have used' : '';
  return spent ? `${words}${lost}. Cost of the issue so far: ${formatCost(spent)}` : words;
}

const keyOf = <Key extends string>(table: Record<Key, unknown>): z.ZodEnum<{ [Each in Key]: Each }> =>
  z.enum(Object.keys(table) as Key[]);

const REASONS = {
  // Not Sluice's to take.
  closed: reason({}, () => 'The issue is closed.'),
  'lacks-label': reason({ label: text }, ({ label }) => `Lacks the label ${label}, which this scope asks for.`),
  'excluded-label': reason({ label: text }, ({ label }) => `Has the label ${label}, which this scope excludes.`),
  'not-now': reason({ label: text }, ({ label }) => `Has the label ${label}. Remove that when the issue is ready.`),
  'other-milestone': reason({ wanted: text }, ({ wanted }) => `Not in the milestone ${wanted}.`),
  'other-author': reason({ by: text }, ({ by }) => `Opened by ${by}, whom this scope's author filter does not name.`),
  'other-assignee': reason({ wanted: texts }, ({ wanted }) => `Not assigned to ${wanted.join(' or ')}.`),
  interactive: reason({}, () => 'Labelled for live work with a person.'),
  consult: reason(
    { label: text },
    ({ label }) => `Needs a person first. Leave only the ${label} label when it is ready.`,
  ),
  untriaged: reason({ label: text }, ({ label }) => `Has no lane. Add the ${label} label to queue it.`),
  assigned: reason({ to: texts }, ({ to }) => `Assigned to ${to.join(', ')}. Unassign it to queue it.`),
  'other-pull': reason({ pull: int, by: text }, ({ pull, by }) => `Pull request #${pull} by ${by} already closes it.`),

  // Waiting for something that passes.
  blocked: reason(
    { by: texts },
    ({ by }) => `Blocked by ${by.join(', ')}. It starts when ${by.length > 1 ? 'they close' : 'that closes'}.`,
  ),
  'blocker-cycle': reason(
    { cycle: texts, ids: z.array(int) },
    ({ cycle }) => `Blocked by a cycle: ${cycle.join(' waits for ')}. Remove one of these blockers.`,
  ),
  'blocker-unknown': reason({ why: keyOf(UNKNOWN_BLOCKERS), names: texts }, ({ why, names }) =>
    UNKNOWN_BLOCKERS[why](names.join(', ')),
  ),
  'needs-approval': reason({ why: keyOf(UNAPPROVED) }, ({ why }) => UNAPPROVED[why], 'approve'),
  reserved: reason(
    { by: text, until: int },
    ({ by, until }) => `Reserved by ${by} until ${timestamp(until)} at the latest. --force ignores that.`,
  ),
  outage: reason(
    { cause: OutageCause, until: int },
    ({ cause, until }) => `Outage (${cause}), which costs no attempt; next try at ${timestamp(until)}.`,
  ),
  'daily-budget': reason(
    {},
    () => "Outage (budget): the day's budget ran out while it worked. It goes on after 00:00 UTC.",
  ),

  // Under way.
  queued: reason({}, () => 'Waiting for its turn.'),
  'awaits-slot': reason({ stage: text }, ({ stage }) => `Waiting for a slot for ${stage}.`),
  'attempt-failed': reason(
    { attempt: int, stage: text },
    ({ attempt, stage }) => `Attempt ${attempt} at ${stage} failed.`,
  ),
  requeued: reason({ why: text }, ({ why }) => `Queued again: ${why}`),
  running: reason({ stage: text, runner: text }, ({ stage, runner }) => `Running ${stage} on ${runner}.`),
  opening: reason({}, () => 'Opening its pull request.'),
  'merge-waits': reason(
    { pull: int, on: keyOf(AWAITED) },
    ({ pull, on }) => `Pull request #${pull} is waiting for ${AWAITED[on]}.`,
  ),
  merging: reason({ pull: int }, ({ pull }) => `Merging pull request #${pull}.`),
  'merge-refused': reason(
    { pull: int, message: text },
    ({ pull, message }) =>
      `The forge will not merge pull request #${pull} yet: ${message} (it goes on once that is met)`,
  ),

  // Done.
  ready: reason({ pull: int }, ({ pull }) => `Pull request #${pull} is ready for review.`),
  merged: reason({ pull: int }, ({ pull }) => `Pull request #${pull} is merged.`),
  'closed-unchanged': reason({ why: text }, ({ why }) => `Closed without a change: ${why}`),

  // Parked until a person acts.
  'agent-stopped': reason({ summary: text }, ({ summary }) => summary, 'retry'),
  'no-outcome': reason({}, () => 'The agent ended without an outcome line', 'retry'),
  'no-change': reason(
    { summary: text },
    ({ summary }) => `The agent said done, but changed nothing: ${summary}`,
    'retry',
  ),
  'verify-failed': reason({}, () => 'The agent said done, but verify fails', 'retry'),
  'protected-paths': reason(
    { head: text, paths: texts },
    ({ head, paths }) =>
      `Commit ${shortSha(head, 10)} changes protected paths, so it is not pushed (${paths.join(', ')})`,
    'approve',
  ),
  bound: reason({ bound: Bound, ...SPENDING }, (it) => withSpending(BOUNDS[it.bound], it), 'retry'),
  attempts: reason({ count: int }, ({ count }) => QUARANTINES.attempts(count), 'retry'),
  'runner-lost': reason({ times: int }, ({ times }) => `Its runner vanished ${times} times`, 'retry'),
  'job-limit': reason({ jobs: int }, ({ jobs }) => `It has used its ${jobs} jobs`, 'retry'),
  'issue-budget': reason(
    { usd: z.number(), ...SPENDING },
    (it) => withSpending(`It has used its budget of ${dollars(it.usd)} (issue_budget_usd)`, it),
    'retry',
  ),
  'issue-tokens': reason(
    { used: int, limit: int, ...SPENDING },
    (it) => withSpending(`It has used ${grouped(it.used)} of its ${grouped(it.limit)} tokens (issue_token_budget)`, it),
    'retry',
  ),
  'issue-turns': reason(
    { used: int, limit: int, ...SPENDING },
    (it) => withSpending(`It has used ${grouped(it.used)} of its ${grouped(it.limit)} turns (issue_max_turns)`, it),
    'retry',
  ),
  'checks-stuck': reason({}, () => 'Its checks have been pending for a day', 'retry'),
  'checks-missing': reason(
    { required: z.boolean(), ms: int },
    ({ required, ms }) =>
      `${required ? 'Not all of required_checks' : 'No checks'} reported in ${formatDuration(ms)}. Set up CI, or set ci = "none" with a verify command`,
    'retry',
  ),
  unverified: reason(
    {},
    () => 'With ci = "none", a merge needs a verify command that passes. Add one to .sluice.toml',
    'retry',
  ),
  'pull-refused': reason({}, () => 'The forge refused its pull request', 'retry'),
  'pull-closed': reason({ pull: int }, ({ pull }) => `Pull request #${pull} was closed without a merge`, 'retry'),
  cancelled: reason({}, () => 'Cancelled by a maintainer', 'retry'),
  quarantined: reason(
    { at: text, over: keyOf(QUARANTINES), count: z.number(), limit: int },
    ({ at, over, count, limit }) => `Quarantined at ${at}: ${QUARANTINES[over](count, limit)}`,
    'retry',
  ),
  'quarantine-label': reason({}, () => `It has the ${QUARANTINE_LABEL} label. Remove that to retry.`),
  'earlier-outcome': reason(
    { summary: text },
    ({ summary }, key) => `An earlier outcome stands: ${summary} (to run again: sluice retry ${key})`,
  ),
  question: reason(
    { question: text },
    ({ question }) => `needs-triage: ${question} (answer, then remove ${NEEDS_TRIAGE_LABEL})`,
  ),
  'proposes-close': reason(
    { why: text },
    ({ why }, key) => `Proposes to close: ${why} (close it, or: sluice retry ${key})`,
  ),
  'reopened-by-stranger': reason({ by: text }, ({ by }) => `Reopened by ${by}, who has no write access`, 'retry'),

  /** Ledgers of schema 0001 stored only the words. */
  recorded: reason({ text }, ({ text }) => text),
  'recorded-parking': reason({ text }, ({ text }) => text, 'retry'),
};

export type ReasonCode = keyof typeof REASONS;

type Fields<Shape extends z.ZodRawShape> = keyof Shape extends never ? unknown : z.infer<z.ZodObject<Shape>>;

/** `detail` is for the operator. It may quote a tool's output, so it is never posted on the tracker. */
export type ReasonOf<Code extends ReasonCode> = {
  [Each in Code]: { code: Each; detail?: string | null } & Fields<(typeof REASONS)[Each]['fields']>;
}[Code];
export type Reason = ReasonOf<ReasonCode>;

const [first, ...others] = Object.entries(REASONS).map(([code, { fields }]) =>
  z.object({ code: z.literal(code), detail: text.nullish(), ...fields }),
);
export const Reason = z.discriminatedUnion('code', [first!, ...others]) as z.ZodType as z.ZodType<Reason>;

const definitionOf = ({ code }: Reason): Definition => REASONS[code];

export const commandFor = (reason: Reason): Definition['command'] => definitionOf(reason).command;

/** Scripts look for this word at the start of a reason. */
const tagOf = (reason: Reason): string => (commandFor(reason) === 'approve' ? 'needs-approval: ' : '');

/** The words that may be posted in public. */
export const summaryOf = (reason: Reason, key: string): string =>
  tagOf(reason) + definitionOf(reason).words(reason, key);

export const sentence = (words: string): string => (/[.!?…]$/.test(words) ? words : `${words || 'No reason given'}.`);

export interface Explanation {
  /** Ends with the command that moves the issue on, if there is one. */
  reason: string;
  /** The same without the command, for a page that has a button for it. */
  plainReason: string;
}

export function explain(reason: Reason, key: string): Explanation {
  const definition = definitionOf(reason);
  const parts = [definition.words(reason, key), ...(reason.detail ? [reason.detail] : [])];
  const plainReason = (definition.command ? parts.map(sentence) : parts).join(' ');
  if (!definition.command) return { reason: plainReason, plainReason };
  const lead = reason.code === 'needs-approval' ? 'Read it, then' : 'Next';
  return { reason: `${tagOf(reason)}${plainReason} ${lead}: sluice ${definition.command} ${key}`, plainReason };
}
