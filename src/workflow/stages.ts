// Which stage comes next, and what entering it means.
import type { Reason } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import { holdOn } from './eligibility.ts';
import type { Transition } from './events.ts';
import { feedbackFor, guidanceCallsForFix } from './feedback.ts';
import { finish, held, write } from './phases.ts';
import { costOf, openGate, openPullOf, rejectionOf } from './selectors.ts';
import {
  AgentTask,
  Change,
  Head,
  type IssueStage,
  type OpenPullTask,
  OwnPull,
  type Phase,
  type Task,
} from './state.ts';
import { pullSummary, pullTitle, withSummary } from './wording.ts';
import type { PullState } from './writes.ts';

export const firstStage = (settings: Settings): IssueStage => (settings.workflow === 'single' ? 'work' : 'investigate');

export const newTask = (stage: IssueStage, guidance: string | null = null): AgentTask =>
  AgentTask.parse({ stage, guidance });

/** Takes up `task`, or whatever the open pull request needs now, unless the issue is not to be worked on. */
export function resume(transition: Transition, task: Task, reason?: Reason): Phase {
  const hold = holdOn(transition);
  if (hold) return held(task, hold);
  const pull = openPullOf(transition.state.change);
  if (!pull) return task?.kind === 'open-pull' ? openPull(transition, task) : queued(transition, task, reason);

  const current = task?.kind === 'agent' ? task : null;
  // Only a reading of the pull request can tell that a fix is no longer needed.
  const stage = current?.stage === 'fix' ? 'fix' : stageWithPull(transition);
  if (!stage) return handOver(transition, pull);
  if (stage === current?.stage) return queued(transition, current, reason);
  // What a gate was told is about judging the change, and would pass for a request to fix it.
  const next = newTask(stage, stage === 'fix' ? null : current?.guidance);
  return queued(transition, stage === 'fix' ? { ...next, ...feedbackFor(transition, next, null) } : next);
}

/** The agent's stage that an open pull request needs, as far as the ledger knows. */
function stageWithPull(transition: Transition): IssueStage | undefined {
  const { state, settings } = transition;
  if (guidanceCallsForFix(transition) || rejectionOf(state.change)) return 'fix';
  return settings.workflow === 'gated' ? openGate(state.change) : undefined;
}

function queued({ state }: Transition, task: AgentTask | null, reason?: Reason): Phase {
  const begun = task && (state.counters.jobs > 0 || state.change.pull);
  return {
    name: 'queued',
    task,
    reason: reason ?? (begun ? { code: 'awaits-slot', stage: task.stage } : { code: 'queued' }),
  };
}

function openPull(transition: Transition, task: OpenPullTask): Phase {
  const { state, issue, settings } = transition;
  const [branch, title] = [state.change.branch ?? '', pullTitle(state.title, issue.key)];
  const body = withSummary(task.description, summaryOf(transition));
  write(transition, { kind: 'open-pull', branch, title, body, draft: settings.workflow === 'gated' });
  return { name: 'opening', task };
}

/** The agents' part is over: the pull request goes to CI and to people. They are told once for each head. */
function handOver(transition: Transition, pull: OwnPull): Phase {
  const { state, settings, now } = transition;
  const { head } = state.change;
  const isNews = !head?.announced;
  if (head) head.announced = true;
  if (pull.draft) write(transition, { kind: 'mark-ready', pull: pull.number });
  pull.draft = false;
  if (isNews && settings.reviewers.length > 0)
    write(transition, { kind: 'request-reviewers', pull: pull.number, logins: settings.reviewers });
  if (isNews) write(transition, { kind: 'notify', event: 'ready', text: `has a pull request ready: ${pull.url}` });

  const lookNow = { pollAt: now, keepsDrainAlive: true };
  if (settings.merge === 'auto') {
    const reason = { code: 'merge-waits', pull: pull.number, on: 'checks' } as const;
    return {
      name: 'merge-gate',
      reason,
      watch: { since: now, green: null, refusals: 0, unknowns: 0, justAnswered: false },
      ...lookNow,
    };
  }
  const reason = { code: 'ready', pull: pull.number } as const;
  // It is announced and not yet counted if it was waiting at the merge gate when `merge` was switched off.
  if (isNews || !state.counted) finish(transition, reason);
  return { name: 'ready', reason, since: now, ...lookNow };
}

/** A new head has no approvals, since each is tied to its commit. */
export function moveHead({ state: { change }, now }: Transition, sha: string, by: 'sluice' | 'person'): Head {
  if (change.head?.sha !== sha)
    change.head = Head.parse({ sha, since: now, replaced: by === 'sluice' ? change.head?.sha : null });
  return change.head;
}

export function recordPull(transition: Transition, pull: PullState, expectsChecks = false): void {
  const { change } = transition.state;
  change.pull = OwnPull.parse({ ...pull, expectsChecks });
  change.branch = pull.branch;
  if (!change.head) moveHead(transition, pull.head, 'person');
  showGates(transition);
}

export function startOver({ state }: Transition, reopened = false): void {
  state.change = Change.parse({ generation: state.change.generation + (state.change.head ? 1 : 0), reopened });
}

/** Shows on the pull request where its gates stand. */
export function showGates(transition: Transition): void {
  const { change } = transition.state;
  if (transition.settings.workflow !== 'gated' || !change.pull || !change.head) return;
  const gate = openGate(change);
  const [state, description] = !gate
    ? (['success', 'Review, security review and QA approved this commit'] as const)
    : rejectionOf(change)
      ? (['failure', `Rejected at ${gate}`] as const)
      : (['pending', `Waiting for ${gate}`] as const);
  write(transition, { kind: 'gate-status', sha: change.head.sha, state, description });
  showSummary(transition);
}

const summaryOf = ({ state, settings }: Transition): string =>
  pullSummary(state.change, costOf(state), settings.workflow === 'gated');

/** Brings Sluice's part of the pull request's description up to date. One edit is enough for a transition. */
export function showSummary(transition: Transition): void {
  const { state, effects } = transition;
  const pull = openPullOf(state.change);
  if (!pull) return;
  const edit = { kind: 'gate-table', pull: pull.number, table: summaryOf(transition) } as const;
  const earlier = effects.findIndex((effect) => effect.kind === 'write' && effect.write.kind === edit.kind);
  if (earlier === -1) write(transition, edit);
  else effects[earlier] = { kind: 'write', write: edit };
}
