// The whole state machine: what each event does in each phase. An event with no row for a phase changes nothing.
import { approveCommit, approveText, cancel, dropGuidance, keepGuidance, retry } from './commands.ts';
import { admit, inspected, recall, start, yieldToReservation } from './dispatch.ts';
import type { Event, EventOf, Transition } from './events.ts';
import { mergeAnswered } from './merging.ts';
import { pullOpened, pullRefused, pullSeen } from './pulls.ts';
import {
  labelled,
  triaged,
  closeIfMerged,
  holdIfIneligible,
  reconcileParked,
  reconcileWorking,
  reopened,
  resumeWhenDue,
  restoreIfOpen,
} from './reconcile.ts';
import { jobFinished, stoppedJobFinished } from './results.ts';
import type { Phase, PhaseName, PhaseOf } from './state.ts';

export interface Row {
  from: readonly PhaseName[];
  on: Event['kind'];
  rule(transition: Transition, phase: Phase, event: Event): Phase;
  /** The other phases that it can lead to. The tests hold the rule to this list. */
  to: readonly PhaseName[];
}

const row = <From extends PhaseName, On extends Event['kind']>(
  from: readonly From[],
  on: On,
  rule: (transition: Transition, phase: PhaseOf<From>, event: EventOf<On>) => Phase,
  to: readonly PhaseName[] = [],
): Row => ({ from, on, rule, to });

const WITH_JOB = ['admitted', 'running'] as const;
const MERGE = ['merge-gate', 'merging'] as const;
const WITHOUT_JOB = ['queued', 'backoff', 'opening', ...MERGE, 'ready', 'held', 'parked', 'closed', 'done'] as const;
export const PHASES = [...WITH_JOB, ...WITHOUT_JOB] as const;
/** Where an issue goes when it takes up its work, according to how far that had come. */
const RESUMED = ['queued', 'opening', 'merge-gate', 'ready', 'held'] as const;

// prettier-ignore
export const TRANSITIONS: Row[] = [
  //   from                          on                rule                to
  row(['queued'],                    'admitted',       admit,              ['admitted', 'parked']),
  row(['admitted'],                  'recalled',       recall,             ['queued', 'held']),
  row(['admitted'],                  'inspected',      inspected,          ['queued', 'ready', 'held', 'parked']),
  row(['admitted'],                  'started',        start,              ['running']),
  row(['running'],                   'reserved',       yieldToReservation, ['held']),
  row(WITH_JOB,                      'finished',       jobFinished,        [...RESUMED, 'backoff', 'parked', 'done']),
  row(WITHOUT_JOB,                   'finished',       stoppedJobFinished),

  row(['queued', 'admitted', ...MERGE], 'reconcile',   holdIfIneligible,   ['held']),
  row(['running', 'opening'],        'reconcile',      reconcileWorking,   ['held']),
  row(['backoff', 'held'],           'reconcile',      resumeWhenDue,      RESUMED),
  row(['parked'],                    'reconcile',      reconcileParked,    ['queued', 'held', 'closed']),
  row(['closed'],                    'reconcile',      restoreIfOpen,      ['parked', 'queued', 'held']),
  row(['done'],                      'reconcile',      closeIfMerged),
  row(['done'],                      'reopened',       reopened,           ['queued', 'held', 'parked']),

  row(PHASES,                        'pull-opened',    pullOpened,         ['queued', 'merge-gate', 'ready', 'held']),
  row(PHASES,                        'pull-seen',      pullSeen,           ['queued', ...MERGE, 'ready', 'held', 'parked', 'closed', 'done']),
  row(['opening'],                   'write-refused',  pullRefused,        ['parked']),
  row(['merging'],                   'merge-answered', mergeAnswered,      ['merge-gate']),
  row(['parked', 'closed'],          'labelled',       labelled),
  row(PHASES,                        'triaged',        triaged),

  row(['running', 'opening'],        'retry',          keepGuidance),
  row(['queued', 'admitted', 'backoff', ...MERGE, 'ready', 'held', 'parked', 'done'],
                                     'retry',          retry,              RESUMED),
  row(['queued', ...WITH_JOB, 'backoff', 'opening', ...MERGE, 'ready', 'held'],
                                     'cancel',         cancel,             ['parked']),
  row(['parked', 'closed'],          'cancel',         dropGuidance),
  row(['queued', 'admitted', 'held'], 'approve',       approveText,        ['queued', 'merge-gate', 'ready']),
  row(['parked'],                    'approve',        approveCommit,      ['queued', 'held']),
];
