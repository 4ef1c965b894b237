import { NEEDS_APPROVAL_LABEL, NEEDS_TRIAGE_LABEL } from '../protocol/labels.ts';
import type { Settings } from '../protocol/settings.ts';
import { sameName } from '../protocol/text.ts';
import { type Lane, Tier } from '../protocol/vocabulary.ts';
import { saysNotNow, usualTier } from './usual-labels.ts';

type Mode = Exclude<Lane, 'untriaged'>;
type Remapping = Settings['labels'];

/** Least autonomous first, which is the one that wins. */
const MODES: Mode[] = ['consult', 'interactive', 'headless'];
const USUAL: Partial<Record<Mode | Tier, string[]>> = {
  consult: ['consult', 'async-consult', 'epic', 'role/human'],
  interactive: ['interactive', 'live-collab'],
};
const PREFIX = /^(?:autonomy|mode|priority|tier)\s*(?:\/|::?)\s*/i;

export const namesFor = (meaning: Mode | Tier, remap: Remapping): string[] =>
  remap[meaning] ?? USUAL[meaning] ?? [meaning];

export function means(label: string, meaning: Mode | Tier, remap: Remapping): boolean {
  // Sluice sets these itself, so no remapping may switch them off.
  if (sameName(label, NEEDS_APPROVAL_LABEL)) return meaning === 'headless';
  if (sameName(label, NEEDS_TRIAGE_LABEL)) return meaning === 'consult';
  const spellings = [label.trim(), label.trim().replace(PREFIX, '')];
  return namesFor(meaning, remap).some((name) => spellings.some((spelling) => sameName(spelling, name)));
}

export const modeOf = (labels: string[], remap: Remapping): Mode | null =>
  MODES.find((mode) => labels.some((label) => means(label, mode, remap))) ?? null;

/** A label to which the config gives a meaning loses its usual one. */
const isRemapped = (label: string, remap: Remapping): boolean =>
  [...MODES, ...Tier.options].some((meaning) => remap[meaning] && means(label, meaning, remap));

export function tierOf(labels: string[], remap: Remapping): Tier | null {
  const usual = labels.filter((label) => !isRemapped(label, remap)).map(usualTier);
  const has = (tier: Tier): boolean =>
    remap[tier] ? labels.some((label) => means(label, tier, remap)) : usual.includes(tier);
  return Tier.options.find(has) ?? null;
}

/** The first label that says that the issue is not to be worked on now. One that the scope asks for does not count. */
export const notNowLabel = (labels: string[], settings: Settings): string | undefined =>
  labels.find(
    (label) =>
      saysNotNow(label) && !isRemapped(label, settings.labels) && !settings.label.some((name) => sameName(name, label)),
  );

export function laneOf(labels: string[], settings: Settings): Lane {
  const takesUnlabelled = settings.select === 'all' && !settings.triage;
  return modeOf(labels, settings.labels) ?? (takesUnlabelled ? 'headless' : 'untriaged');
}
