// Which stage comes next, and what entering it means.
import { outcomeOf } from '../protocol/outcome.ts';
import type { Settings } from '../protocol/settings.ts';
import type { AgentStage, Stage } from '../protocol/vocabulary.ts';
import type { Step } from './events.ts';
import { type Flow, openGate, Watch } from './flow.ts';
import { become, conclude, endJob, hold, queue, set, standingOf, write } from './moves.ts';
import { gateTable, pullTitle } from './wording.ts';

export const firstStage = (settings: Settings): AgentStage => (settings.workflow === 'single' ? 'work' : 'investigate');

/** The stage for an issue whose pull request is open. `merge` also stands for watching a finished one. */
export function stageWithPull(flow: Flow, settings: Settings): Stage {
  if (flow.feedback.length > 0) return 'fix';
  return (settings.workflow === 'gated' && openGate(flow)) || 'merge';
}

export function enter(step: Step, stage: Stage): void {
  const { flow } = step;
  if (stage !== flow.stage) set(step, { stage, tried: [], goal: null, held: null, dropsGoal: flow.job !== null });
  flow.settled = false;
  if (flow.watch) flow.watch.merging = false;
  proceed(step);
}

export function advance(step: Step): void {
  enter(step, stageWithPull(step.flow, step.settings));
}

/** Takes up the current stage, as after a wait or a retry. */
export function proceed(step: Step): void {
  const { flow, facts, settings } = step;
  const { state, reason } = standingOf(step);
  if (state !== 'queued') return hold(step, state, reason);
  if (flow.opening !== null && flow.branch) {
    const title = pullTitle(flow.title, facts.number);
    const draft = settings.workflow === 'gated';
    write(step, { kind: 'open-pull', branch: flow.branch, title, body: flow.opening, draft });
    return become(step, 'dispatched', 'Opening its pull request.');
  }
  if (flow.stage === 'merge' && flow.pull) return handOver(step, flow.pull);
  queue(step);
}

/** The agents' part is over: the pull request goes to CI and to people. */
function handOver(step: Step, pull: NonNullable<Flow['pull']>): void {
  const { flow, settings, now } = step;
  endJob(step);
  flow.counters.outages = 0;
  if (pull.draft) write(step, { kind: 'mark-ready', pull: pull.number });
  pull.draft = false;
  if (settings.reviewers.length > 0)
    write(step, { kind: 'request-reviewers', pull: pull.number, logins: settings.reviewers });
  write(step, { kind: 'notify', event: 'ready', text: `has a pull request ready: ${pull.url}` });

  if (settings.merge === 'auto') become(step, 'waiting', `Waiting for checks on pull request #${pull.number}.`);
  else finish(step, `Pull request #${pull.number} is ready for review.`);
  flow.watch = Watch.parse({ since: now, replaced: flow.watch?.replaced });
  set(step, { pollAt: now, patient: true });
}

export function finish(step: Step, reason: string): void {
  const { lastWord } = step.flow;
  conclude(step, 'done', outcomeOf('done', lastWord?.summary || reason, lastWord?.retrospective), reason, null);
  step.effects.push({ kind: 'tally', as: 'done' });
}

/** A new head has no approvals, since each is tied to its commit. */
export function moveHead(step: Step, head: string, by: 'sluice' | 'person'): void {
  const { flow, now } = step;
  if (head === flow.head) return;
  flow.watch = Watch.parse({ since: now, replaced: by === 'sluice' ? flow.head : null });
  flow.head = head;
}

/** Shows on the pull request where its gates stand. */
export function showGates(step: Step): void {
  const { flow, settings } = step;
  if (settings.workflow !== 'gated' || !flow.pull || !flow.head) return;
  const gate = openGate(flow);
  const rejected = flow.gates.some((each) => each.sha === flow.head && each.verdict === 'reject');
  const [state, description] = !gate
    ? (['success', 'Review, security review and QA approved this commit'] as const)
    : rejected
      ? (['failure', `Rejected at ${gate}`] as const)
      : (['pending', `Waiting for ${gate}`] as const);
  write(step, { kind: 'gate-status', sha: flow.head, state, description });
  write(step, { kind: 'gate-table', pull: flow.pull.number, table: gateTable(flow) });
}
