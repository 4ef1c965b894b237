// What a job's end means, whatever its stage.
import { totalCost } from '../protocol/cost.ts';
import { DAY, HOUR, SECOND } from '../protocol/duration.ts';
import { summaryOf } from '../protocol/reasons.ts';
import type { Answered, Bound, JobResult } from '../protocol/result.ts';
import { isGate, writesCode } from '../protocol/vocabulary.ts';
import { charge, isLastJob, jobLimits, usedUpReason } from './allowance.ts';
import { attemptFailed } from './attempts.ts';
import { changed } from './changes.ts';
import { retry } from './commands.ts';
import type { Effect, EventOf, Measure, Transition } from './events.ts';
import { judged } from './gates.ts';
import { investigated } from './investigation.ts';
import { block, exitStage, held, park, write } from './phases.ts';
import { release } from './reservations.ts';
import { agentTaskOf, costOf } from './selectors.ts';
import { moveHead, resume, showSummary } from './stages.ts';
import type { AgentTask, Phase, PhaseOf } from './state.ts';

type Finished = EventOf<'finished'>;
type Unavailable = Extract<JobResult, { kind: 'unavailable' }>;

const MOST_LOST_RUNNERS = 5;
/** `drain` sits out this many failures of `setup` or git in a row. Those seldom mend themselves. */
const BRIEF_OUTAGES = 2;
/** About an hour and a half of a provider's. A paused harness is waited for however long it takes. */
const LONG_OUTAGES = 6;

const MEASURE_OF: Partial<Record<Bound, Measure>> = { money: 'usd', tokens: 'tokens', turns: 'turns' };

/** Whose limit stopped the job, if not its own. Ask before the job is charged. */
function outerLimit({ settings, state }: Transition, { result, dailyCap }: Finished): 'day' | Measure | null {
  const measure = result.kind === 'answered' && result.bound && MEASURE_OF[result.bound];
  if (!measure) return null;
  if (dailyCap && measure !== 'turns' && dailyCap[measure] < jobLimits(settings, state.counters)[measure]) return 'day';
  return isLastJob(settings, state.counters, measure) ? measure : null;
}

function recordCost(transition: Transition, { result, cost, charged }: Finished): void {
  const { state } = transition;
  charge(state.counters, charged);
  const { costUsd: totalUsd, ...doubts } = totalCost([costOf(state), cost]);
  Object.assign(state, { totalUsd, ...doubts });
  if (result.kind === 'answered' && result.record) {
    const { harness, model } = result.record;
    const { agents } = state.change;
    if (!agents.some((each) => each.harness === harness && each.model === model)) agents.push({ harness, model });
  }
  if (cost.costUsd > 0 || cost.costIsPartial) showSummary(transition);
}

/** `task` is the one that the job was for, unless that has been dropped. */
function recordJob(transition: Transition, task: AgentTask | null, event: Finished): void {
  const { state } = transition;
  recordCost(transition, event);
  const commits = event.result.change;
  if (!commits) return;
  // A person who retries in place of approving protected paths does not want those changes.
  const isWanted = commits.protectedPaths.length === 0 || task?.kept?.approved;
  const canGoOn = commits.fate === 'kept' && commits.start !== null && isWanted;
  if (task) task.unpushed = canGoOn ? commits : null;
  if (commits.fate === 'kept' || !state.change.branch) return;
  state.change.branch = commits.branch ?? state.change.branch;
  state.change.builtOn = commits.builtOn ?? state.change.builtOn;
  moveHead(transition, commits.head, 'sluice');
}

/** Whatever stopped the job has already decided what comes next. */
export function stoppedJobFinished(transition: Transition, phase: Phase, event: Finished): Phase {
  if (!transition.state.stoppingJob) return phase;
  transition.state.stoppingJob = false;
  const task = agentTaskOf(phase);
  recordJob(transition, task?.stopped ? task : null, event);
  if (task?.stopped && event.result.goal) task.goal = { ...event.result.goal, runner: event.runner };
  if (task) task.stopped = false;
  return phase;
}

/** A job can also end before it starts, as when its `setup` fails. */
export function jobFinished(
  transition: Transition,
  { name, task }: PhaseOf<'admitted' | 'running'>,
  event: Finished,
): Phase {
  const { state } = transition;
  const { result, runner } = event;
  const limit = outerLimit(transition, event);
  recordJob(transition, task, event);
  if (result.goal) task.goal = { ...result.goal, runner: task.goal?.runner ?? runner };
  else if (result.kind !== 'lost') task.goal = null;

  const free = limit === 'day' || (result.kind === 'unavailable' && result.cause !== 'interrupted');
  if (free && name === 'running') state.counters.jobs -= 1;
  if (!free && name === 'admitted') state.counters.jobs += 1;
  if (!free) task.outages = 0;

  const [{ reservation }, earlierEffects] = [state, transition.effects.length];
  const next = limit === 'day' ? waitForTomorrow(transition, task) : afterResult(transition, task, event, limit);
  const wasRetried = name === 'running' && state.guidance !== null && next.name === 'parked' && !task.kept;
  if (!wasRetried) return next;
  // A person said "retry" while this job ran. Parking it would only make them say it again, so nobody is told of that.
  transition.effects = transition.effects.filter((effect, at) => at < earlierEffects || !announcesParking(effect));
  state.reservation = reservation;
  return retry(transition, { ...next, label: null }, { guidance: null, fresh: false });
}

const announcesParking = (effect: Effect): boolean =>
  effect.kind === 'count-failure' ||
  (effect.kind === 'write' && ['comment', 'add-labels', 'notify'].includes(effect.write.kind));

/** `usedUp` is set if the job stopped at what its issue had left. */
function afterResult(
  transition: Transition,
  task: AgentTask,
  { result, runner, cost }: Finished,
  usedUp: Measure | null,
): Phase {
  switch (result.kind) {
    case 'answered':
      if (usedUp) return block(transition, task, { ...usedUpReason(transition, usedUp), detail: result.detail });
      if (result.bound) return reachedBound(transition, task, result.bound, result);
      if (writesCode(task.stage)) return changed(transition, task, result, runner);
      if (result.outcome && result.outcome.status !== 'done') {
        const { status, summary, retrospective } = result.outcome;
        return park(transition, task, status, { code: 'agent-stopped', summary }, retrospective);
      }
      return isGate(task.stage)
        ? judged(transition, task, task.stage, result, cost)
        : investigated(transition, task, result);
    case 'crashed':
      return attemptFailed(transition, task, 'crashed', result.reason);
    case 'cancelled':
      return interrupted(transition, task, 'cancelled', 'it was stopped before it finished.');
    case 'unavailable':
      return unavailable(transition, task, result);
    case 'lost':
      return lost(transition, task);
  }
}

/** Another attempt may be quicker, so a time-out gets one. Any other bound would be met again, at the same price. */
function reachedBound(transition: Transition, task: AgentTask, bound: Bound, { outcome, detail }: Answered): Phase {
  const reason = {
    code: 'bound',
    bound,
    detail,
    ...(MEASURE_OF[bound] && { spent: costOf(transition.state) }),
  } as const;
  if (transition.settings.workflow === 'gated' && (bound === 'time' || bound === 'silence'))
    return attemptFailed(transition, task, 'timed-out', summaryOf(reason, transition.issue.key));
  return park(transition, task, 'failed', reason, outcome?.retrospective);
}

function interrupted(transition: Transition, task: AgentTask, decision: string, why: string): Phase {
  exitStage(transition, decision, why);
  release(transition);
  return resume(transition, task, { code: 'requeued', why });
}

function unavailable(transition: Transition, task: AgentTask, { cause, reason }: Unavailable): Phase {
  // The kept commit cannot be published after all, so an agent takes the work up again.
  if (cause === 'interrupted') return interrupted(transition, { ...task, kept: null }, 'unavailable', reason);
  exitStage(transition, 'unavailable', reason);
  const outages = ++task.outages;
  // The runner pauses its own harness, so the first time another runner may take the job at once.
  if (cause === 'harness' && outages === 1) return resume(transition, task, { code: 'requeued', why: reason });
  if (outages > LONG_OUTAGES) release(transition);
  const until = transition.now + Math.min(5 * SECOND * 4 ** (outages - 1), HOUR);
  const keepsDrainAlive = cause === 'harness' || outages <= (cause === 'provider' ? LONG_OUTAGES : BRIEF_OUTAGES);
  return { name: 'backoff', task, reason: { code: 'outage', cause, until, detail: reason }, until, keepsDrainAlive };
}

function waitForTomorrow(transition: Transition, task: AgentTask): Phase {
  exitStage(transition, 'unavailable', "The day's budget ran out.");
  write(transition, { kind: 'notify', event: 'budget', text: "was stopped by the day's budget." });
  const midnight = (Math.floor(transition.now / DAY) + 1) * DAY;
  return held(task, { state: 'waiting', reason: { code: 'daily-budget' } }, midnight);
}

function lost(transition: Transition, task: AgentTask): Phase {
  const times = ++transition.state.counters.lostRunners;
  exitStage(transition, 'lost', 'Its runner vanished.');
  if (times >= MOST_LOST_RUNNERS) return park(transition, task, 'failed', { code: 'runner-lost', times });
  return resume(transition, task, { code: 'requeued', why: 'its runner vanished.' });
}
