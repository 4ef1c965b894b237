// The comment by which other tools and people see that Sluice is at work on an issue.
import { stagePlan } from '../protocol/stages.ts';
import type { Transition } from './events.ts';
import { RENEW_AFTER_MS } from './selectors.ts';
import type { IssueStage } from './state.ts';
import { RELEASED, reservation } from './wording.ts';

/** Edits the reservation while it is young enough, and otherwise posts a new one. */
export function reserve({ state, effects, settings, now }: Transition, stage: IssueStage, runner: string): void {
  const body = reservation({ stage, harness: stagePlan(settings, stage).harness, runner, at: now });
  const young = state.reservation && now < state.reservation.at + RENEW_AFTER_MS ? state.reservation : null;
  effects.push({ kind: 'write', write: { kind: young ? 'edit-reservation' : 'reserve', body } });
  state.reservation = { at: young?.at ?? now, active: true, runner };
}

export function release({ state, effects }: Transition): void {
  if (!state.reservation?.active) return;
  effects.push({ kind: 'write', write: { kind: 'edit-reservation', body: RELEASED } });
  state.reservation.active = false;
}
