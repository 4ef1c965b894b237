// Reads comments, and tells trusted people's from strangers'.
import { type Marked, mark } from '../backlog/markers.ts';
import { type CommandComment, newCommands } from '../backlog/thread.ts';
import type { IssueContext } from '../ledger/context.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { openPullOf } from '../workflow/selectors.ts';
import { onlyTrusted } from './people.ts';

export interface Thread {
  trusted: Marked[];
  untrusted: Marked[];
}

export async function readThread(run: Invocation, context: IssueContext): Promise<Thread> {
  const { comments, number, workflow } = context.issue;
  const tracker = run.tracker(context);
  const all = comments > 0 ? (await tracker.comments(number)).map(mark) : [];
  // Prose matters only when it is about to reach a prompt.
  const wanted = workflow.phase.name === 'admitted' ? all : all.filter(({ kind }) => kind !== 'prose');
  const trusted = new Set(await onlyTrusted(run, context, tracker, wanted));
  return { trusted: [...trusted], untrusted: wanted.filter((comment) => !trusted.has(comment)) };
}

/** Trusted people's commands on the issue's open pull request that have not been acted on. */
export async function readPullCommands(run: Invocation, context: IssueContext): Promise<CommandComment[]> {
  const pull = openPullOf(context.issue.workflow.change);
  if (!pull) return [];
  const forge = run.forgeRepo(context);
  const commands = (await forge.pullComments(pull.number)).map(mark).filter(({ kind }) => kind === 'command');
  return onlyTrusted(run, context, forge, newCommands(commands, { ledger: context.ledgerId, ...pull }));
}
