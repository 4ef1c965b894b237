// Checks a harness inside the sandbox, at no model cost.
import type { DirectorMode, HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Surroundings } from './harness.ts';
import { nativeRefused, needsCommand, noGoals } from './refusals.ts';

export type Readiness =
  { ready: true; version: string; native: boolean; note: string } | { ready: false; problem: string };

export async function probeHarness(
  harness: HarnessName,
  mode: DirectorMode,
  { settings }: Pick<Surroundings, 'sandbox' | 'folders' | 'settings'>,
): Promise<Readiness> {
  if (harness !== 'command') return { ready: false, problem: `the ${harness} harness is not available` };
  if (!settings.agent_command) return { ready: false, problem: needsCommand(harness) };
  if (mode === 'native') return { ready: false, problem: nativeRefused(noGoals(harness)) };
  return { ready: true, version: '', native: false, note: 'a command runs once' };
}
