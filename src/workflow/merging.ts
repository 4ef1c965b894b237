// The merge gate. This is the only place that asks for a merge.
import { DAY, HOUR, millis, MINUTE, SECOND, spoken } from '../protocol/duration.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import type { EventOf, PullSighting, Step } from './events.ts';
import { type Flow, openGate } from './flow.ts';
import { become, block, set, write } from './moves.ts';
import { advance } from './stages.ts';
import { pullTitle } from './wording.ts';

type Watch = NonNullable<Flow['watch']>;

const EVIDENCE_LIFE_MS = MINUTE;
/** A forge refuses for a moment while it rechecks. After this many refusals it is taken to want a person. */
const QUICK_REFUSALS = 3;
const FASTEST_POLL_MS = 10 * SECOND;

export function approachMerge(step: Step, number: number, watch: Watch, sighting: PullSighting): void {
  const { flow, facts, settings, now } = step;
  const wait = (what: string, patient: boolean): void => {
    become(step, 'waiting', `Pull request #${number} is waiting for ${what}.`);
    pollLater(step, watch, patient);
  };
  if (settings.merge !== 'auto' || openGate(flow) || !flow.head) return advance(step);
  if (watch.merging) return pollLater(step, watch, true);

  if (sighting.retargeted) return wait('a person to merge it, since its base was changed', false);

  const budget = stagePlan(settings, 'merge').timeoutMs;
  const waited = now - watch.since;
  if (sighting.pull.draft) return wait('someone to mark it ready', waited < EVIDENCE_LIFE_MS);
  if (watch.conflictSince !== null) return wait('the forge to confirm a conflict', true);
  if (watch.ci === 'pending') {
    if (waited > Math.max(DAY, budget)) return block(step, 'Its checks have been pending for a day');
    return wait('its checks', waited < budget);
  }
  if (watch.ci === 'none' && settings.ci === 'required') {
    if (waited < budget) return wait('checks to start', true);
    const missing = settings.required_checks.length > 0 ? 'Not all of required_checks' : 'No checks';
    return block(step, `${missing} reported in ${spoken(budget)}. Set up CI, or set ci = "none" with a verify command`);
  }
  if (watch.ci === 'none' && flow.verifiedHead !== flow.head)
    return block(step, 'With ci = "none", a merge needs a verify command that passes. Add one to .sluice.toml');

  const settledAt =
    watch.green && settings.required_checks.length === 0 ? watch.green.since + millis(settings.ci_settle) : 0;
  if (now < settledAt) {
    wait('its checks to stay green', true);
    flow.pollAt = Math.min(flow.pollAt ?? settledAt, settledAt);
    return;
  }
  if (sighting.feedback?.changeRequests.length !== 0)
    return wait('a reviewer who asked for changes to look again', false);

  const title = `${pullTitle(flow.title, facts.number)} (#${number})`;
  write(step, { kind: 'merge', pull: number, sha: flow.head, title, before: now + EVIDENCE_LIFE_MS });
  watch.merging = true;
  if (watch.mergeRefusals < QUICK_REFUSALS) become(step, 'waiting', `Merging pull request #${number}.`);
  pollLater(step, watch, true);
}

/** An accepted merge is confirmed by reading the pull request, which the outbox does before it reports here. */
export function mergeAnswered(step: Step, { refusal }: EventOf<'merge-answered'>): void {
  const { flow, now } = step;
  const { watch, pull } = flow;
  if (!watch?.merging || !pull || flow.settled) return;
  watch.merging = false;
  if (refusal !== null) watch.mergeRefusals += 1;
  if (refusal === null || watch.mergeRefusals < QUICK_REFUSALS)
    return set(step, { pollAt: now + watch.mergeRefusals * SECOND, patient: true });
  const reason = `The forge will not merge pull request #${pull.number} yet: ${clip(refusal, 200)} (it goes on once that is met)`;
  become(step, 'waiting', reason);
  pollLater(step, watch, false);
}

/** Looks less often as a head gets older. A change to the pull request, a webhook or a kick looks at once. */
export function pollLater(step: Step, watch: Watch, patient: boolean): void {
  const { settings, now } = step;
  const age = now - watch.since;
  const soonest = Math.min(millis(settings.every), FASTEST_POLL_MS);
  const pause = patient ? Math.min(age / 10, 5 * MINUTE) : Math.min(age / 2, 6 * HOUR);
  set(step, { pollAt: now + Math.round(Math.max(soonest, pause)), patient });
}
