// Prepares a job's scratch home for its harness, before the sandbox opens.
import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Folders, Needs } from '../sandbox/sandbox.ts';
import type { RunnerSettings } from '../settings.ts';

export async function provision(_harness: HarnessName, _settings: RunnerSettings, _folders: Folders): Promise<Needs> {
  return { hosts: [], programs: [] };
}

export const harnessSecrets = (): string[] => [];

export const installedHarnesses = (settings: RunnerSettings): HarnessName[] =>
  settings.agent_command ? ['command'] : [];
