import type { EventView, IssueView, ScopeView } from '../../../src/protocol/views.ts';
import { IssueState, Lane } from '../../../src/protocol/vocabulary.ts';

export const plainScreen = (width = Infinity) => ({ width, paint: (_style: unknown, text: string) => text });

const zeros = (keys: string[]) => Object.fromEntries(keys.map((key) => [key, 0]));

export const scopeView = (changes = {}): ScopeView => ({
  name: 'core',
  repos: 1,
  run: { id: 'run', startedAt: 0, completedAt: null },
  stopped: false,
  cycles: 1,
  syncing: false,
  busy: false,
  held: [],
  problems: [],
  states: zeros(IssueState.options),
  lanes: zeros(Lane.options),
  maxParallel: 2,
  running: [],
  today: { usd: 1.5, tokens: 0, budgetUsd: 100, tokenBudget: 1000, sharedUsd: null, sharedTokens: null },
  ...changes,
});

const ISSUE = {
  key: 'acme/api#7',
  repo: 'acme/api',
  number: 7,
  title: 'Fix it',
  url: 'https://github.com/acme/api/issues/7',
};

export const issueView = (changes = {}): IssueView => ({
  ...ISSUE,
  id: 1,
  scope: 'core',
  clearedTitle: null,
  open: true,
  lane: 'headless',
  tier: null,
  state: 'queued',
  stage: null,
  reason: 'Because.',
  rank: '',
  needsApproval: false,
  revision: '',
  pr: null,
  prUrl: null,
  merged: false,
  costUsd: 0,
  changedAt: 0,
  ...changes,
});

export const eventView = (changes = {}): EventView => ({
  ...ISSUE,
  id: 1,
  at: 0,
  runId: 'run',
  issueId: 1,
  kind: 'reported',
  state: 'done',
  stage: 'work',
  decision: 'done',
  reason: 'Because.',
  harness: 'claude',
  model: null,
  pr: 8,
  prUrl: 'https://github.com/acme/api/pull/8',
  ci: null,
  durationMs: 61_400,
  ...changes,
});
