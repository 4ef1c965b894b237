import { MINUTE } from '../protocol/duration.ts';
import { RESERVATION_MS } from '../protocol/reservation.ts';
import { stagePlan } from '../protocol/stages.ts';
import type { Step } from './events.ts';
import type { Flow } from './flow.ts';
import { RELEASED, reservation } from './wording.ts';

/** Early enough for a paced outbox to post the new one before the old one lapses. */
const RENEW_AFTER_MS = RESERVATION_MS - 20 * MINUTE;

/** Only a running agent renews, so a long wait adds no comments. */
export const renewalAt = (flow: Flow): number | null =>
  flow.job === 'running' && flow.reservation?.held ? flow.reservation.at + RENEW_AFTER_MS : null;

/** Edits the reservation while it is young enough, and otherwise posts a new one. */
export function reserve({ flow, effects, settings, now }: Step, runner: string): void {
  const stage = flow.stage ?? 'work';
  const body = reservation({ stage, harness: stagePlan(settings, stage).harness, runner, at: now });
  const young = flow.reservation && now < flow.reservation.at + RENEW_AFTER_MS ? flow.reservation : null;
  effects.push({ kind: 'write', write: { kind: young ? 'edit-reservation' : 'reserve', body } });
  flow.reservation = { at: young?.at ?? now, held: true, runner };
}

export function release({ flow, effects }: Step): void {
  if (!flow.reservation?.held) return;
  effects.push({ kind: 'write', write: { kind: 'edit-reservation', body: RELEASED } });
  flow.reservation.held = false;
}
