import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Login } from './login.ts';

/** What a user must know before trusting a budget. Without the gateway, Sluice can only count what a harness reports. */
export function unenforcedLimits(harness: HarnessName, login: Login): string | null {
  if (harness === 'claude' || login.problem || Object.keys(login.providers).length > 0) return null;
  if (harness === 'command') return 'A command reports no usage, so no budget applies to it: only its time limit does.';
  if (harness === 'codex')
    return 'codex has no API key here and reports no cost, so no dollar limit applies to it: tokens, turns and time do.';
  return `${harness} may report no cost and only part of its tokens: only the limits on turns and time are sure to hold.`;
}
