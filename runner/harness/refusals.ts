// What a harness says when it cannot do what a job asks.
import { outcomeOf } from '../../src/protocol/outcome.ts';
import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Ending } from './harness.ts';

export function blocked(summary: string, retrospective = ''): Ending {
  return { kind: 'outcome', outcome: outcomeOf('blocked', summary, retrospective) };
}

export const paused = (reason: string): Ending => ({ kind: 'paused', reason, until: null });

export const noGoals = (harness: HarnessName): string => `the ${harness} harness has no goals of its own`;

export const nativeRefused = (why: string): string =>
  `director_mode is "native", but ${why}. Use --director-mode auto or managed to run without a goal.`;

export const needsCommand = (harness: HarnessName): string =>
  `the ${harness} harness needs --agent-command (agent_command under [runner])`;

export const toolsStayOn = (harness: HarnessName): Ending =>
  blocked(
    `the ${harness} harness cannot turn its tools off, which reading strangers' text requires. ` +
      'Set stages.triage.harness = "claude", or give the runner a --triage-command.',
  );

export const interrupted = (harness: HarnessName, session: string, why: string): Ending =>
  blocked(`interrupted: the ${harness} goal in session ${session} cannot be resumed: ${why}`);
