import { expect, test } from 'vitest';
import { tierOf } from '../../src/backlog/lanes.ts';
import { place } from '../../src/backlog/selection.ts';
import { ScopeSettings } from '../../src/protocol/settings.ts';

const placed = (labels: string[], more = {}) =>
  place(
    { labels, author: 'a', assignees: [], milestone: null },
    ScopeSettings.parse({ repos: ['a/b'], select: 'all', ...more }),
  );

const TIERS = {
  P0: ['Priority/Critical', 'P-critical', 'priority/critical-urgent', 'urgent', '🔥 Priority: Highest', 'p5-urgent'],
  P1: ['priority: high', 'P-high', 'priority/important-soon', 'p1', 'High Priority', ':fire: prio:high', 'P1: soon'],
  P2: ['Priority/Medium', 'priority/important-longterm', 'priority::2', 'Pri2', 'prio-normal', '2️⃣ P2', 'tier/p2'],
  P3: ['Priority/Low', 'P-low', 'priority/backlog', 'low-priority 🧊', '[Priority] Low', 'priority_3', 'P3 - low'],
  P4: ['priority: lowest', 'Priority: Very Low', 'priority/awaiting-more-evidence', 'p2-nice-to-have'],
};

test.for(Object.entries(TIERS).flatMap(([tier, labels]) => labels.map((label) => [label, tier] as const)))(
  '%s is the tier %s',
  ([label, tier]) => expect(tierOf([label], {})).toBe(tier),
);

test.for(['high', 'effort: high', 'p2p', 'p5', 'P10', 'needs-priority', 'priority queue', 'tier-1', 'p constructor'])(
  '%s is no tier',
  (label) => expect(tierOf([label], {})).toBeNull(),
);

test("a tier's own names replace its usual ones, and a name that the config uses means only that", () => {
  const remap = { P0: ['fire'], P2: ['priority: high'] };
  const labels = ['fire', 'Priority/Critical', 'P0', 'priority: high', 'P-high'];
  expect(labels.map((label) => tierOf([label], remap))).toEqual(['P0', null, null, 'P2', 'P1']);
});

test.for([
  'wontfix',
  "Reviewed/Won't Fix",
  'won’t fix',
  'Status/Blocked',
  'Status/Need More Info',
  'Status/Abandoned',
  'S-blocked',
  'S-waiting-on-author',
  'blocked: upstream',
  '⏸️ On Hold',
  'do-not-merge/hold',
  'duplicate',
  'Resolution: Invalid',
  'needs more info',
  'triage/needs-information',
  'info-needed',
  'not planned',
])('%s holds an issue, and keeps it from triage', (label) =>
  expect(placed(['bug', label])).toMatchObject({ skipReason: { code: 'not-now', label }, filtered: true }),
);

test.for(['blocker', 'release-blocking', 'unblocked', 'not blocked', 'invalid-input', 'area/hold', 'lifecycle/frozen'])(
  '%s holds nothing',
  (label) => expect(placed([label]).skipReason).toBeNull(),
);

test('"not now" wins over headless, unless the config asks for that very label', () => {
  expect(placed(['headless', 'on hold']).skipReason).toEqual({ code: 'not-now', label: 'on hold' });
  expect(placed(['needs-repro'], { label: ['Needs-Repro'] }).skipReason).toBeNull();
  expect(placed(['later'], { labels: { P4: ['later'] } })).toMatchObject({ skipReason: null, tier: 'P4' });
});
