import { GATES_STATUS } from '../protocol/labels.ts';
import { sameName } from '../protocol/text.ts';
import type { CheckReport } from './events.ts';

export interface CiReading {
  /** `none` is never green: a head without checks may be one whose CI has not started. */
  ci: 'none' | 'pending' | 'green' | 'red';
  failing: CheckReport[];
  /** Identifies the set of checks, so that a newcomer restarts the settling time. */
  names: string;
}

export function readChecks(all: CheckReport[], required: string[]): CiReading {
  const reported = all.filter(({ name }) => name !== GATES_STATUS);
  const checks =
    required.length > 0 ? reported.filter(({ name }) => required.some((each) => sameName(each, name))) : reported;
  const failing = checks.filter(({ state }) => state === 'failure');
  const passed = checks.filter(({ state }) => state === 'success');
  const names = JSON.stringify(checks.map(({ name }) => name).toSorted());

  if (failing.length > 0) return { ci: 'red', failing, names };
  if (checks.some(({ state }) => state === 'pending')) return { ci: 'pending', failing, names };
  const complete = required.every((each) => passed.some(({ name }) => sameName(each, name)));
  return { ci: passed.length > 0 && complete ? 'green' : 'none', failing, names };
}
