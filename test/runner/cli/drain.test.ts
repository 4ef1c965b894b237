import { describe, expect, test } from 'vitest';
import {
  exitCodeOf,
  imposedEnding,
  judgeFirstRefresh,
  naturalEnding,
  OUTAGE_PATIENCE_MS,
  summaryOf,
  supersedes,
} from '../../../runner/cli/drain/decisions.ts';
import { planOf } from '../../../runner/cli/drain/plan.ts';
import { previewJson, previewLines, reportJson, summaryLines } from '../../../runner/cli/drain/summary.ts';
import { sources, usage } from './config/sources.ts';
import { issueView, plainScreen, scopeView } from './views.ts';

const UNBOUNDED = { watch: false, maxCycles: Infinity, timeoutMs: Infinity };

describe('the plan', () => {
  const plan = (flags, args = [], only = null) => planOf(sources('', args, 'acme/api'), 'default', flags, only);

  test('limits a drain unless it watches or names its issues', () => {
    const limits = [plan({}), plan({ watch: true }), plan({ watch: true, limit: 3 }), plan({}, [], [])];
    expect(limits.map(({ run }) => run.limit)).toEqual([50, null, 3, null]);
  });

  test('refuses a scope whose jobs its own runner would never take', () => {
    expect(() => plan({}, ['--tags', 'gpu,arm', '--tag', 'arm'])).toThrow(usage('pass --tag gpu'));
  });
});

test.for([
  [{ syncing: true }, 0, 'wait'],
  [{ busy: true }, 0, 'ready'],
  [{ problems: [{ kind: 'paused', message: 'Paused.' }] }, 0, 'ready'],
  [{ problems: [{ kind: 'setup', message: 'No such repository.' }] }, 0, { fault: 'No such repository.' }],
  [{ problems: [{ kind: 'outage', message: 'Down.' }] }, OUTAGE_PATIENCE_MS - 1, 'wait'],
  [{ problems: [{ kind: 'outage', message: 'Down.' }] }, OUTAGE_PATIENCE_MS, { fault: 'Down.' }],
])('the first refresh with %j after %d ms is %j', ([view, troubledMs, verdict]) => {
  expect(judgeFirstRefresh(scopeView(view), troubledMs)).toEqual(verdict);
});

describe('the ending', () => {
  test.for([
    [{}, {}, 'drained'],
    [{}, { busy: true }, null],
    [{}, { syncing: true }, null],
    [{ watch: true }, {}, null],
    [{ watch: true }, { stopped: true }, 'stopped'],
    [{ watch: true, maxCycles: 2 }, { cycles: 2 }, 'drained'],
    [{ maxCycles: 1 }, { cycles: 1, busy: true }, null],
    [{ maxCycles: 1 }, { cycles: 2, busy: true }, 'max-cycles'],
  ])('under %j with %j is %s', ([bounds, view, ending]) => {
    expect(naturalEnding({ ...UNBOUNDED, ...bounds }, scopeView(view))).toBe(ending);
  });

  test.for([
    [null, 99, null],
    [null, 100, 'timeout'],
    ['finish', 99, 'interrupted'],
    ['finish', 100, 'timeout'],
    ['cancel', 0, 'cancelled'],
    ['detach', 100, 'detached'],
  ])('on %s after %d of 100 ms is %s', ([request, elapsedMs, ending]) => {
    expect(imposedEnding({ ...UNBOUNDED, timeoutMs: 100 }, request, elapsedMs)).toBe(ending);
  });

  test('can be hurried, but not slowed or renamed', () => {
    expect(supersedes('timeout', 'max-cycles')).toBe(true);
    expect(supersedes('stopped', 'max-cycles')).toBe(false);
    expect(supersedes('interrupted', 'timeout')).toBe(false);
  });
});

test.for([
  ['drained', [], 0],
  ['drained', [{ state: 'done' }, { state: 'surfaced' }, { state: 'waiting', reasonCode: 'blocked' }], 0],
  ['drained', [{ state: 'waiting', stage: 'merge' }], 0],
  ['drained', [{ state: 'done' }, { state: 'quarantined' }], 3],
  ['drained', [{ state: 'failed' }, { state: 'queued' }], 4],
  ['drained', [{ state: 'waiting', reasonCode: 'outage' }], 4],
  ['interrupted', [{ state: 'done' }], 0],
  ['timeout', [{ state: 'waiting', stage: 'merge' }], 4],
  ['detached', [{ state: 'dispatched' }], 4],
])('%s with %j exits %d', ([ending, issues, code]) => {
  expect(exitCodeOf({ ending, began: true, report: summaryOf(issues.map(issueView)) })).toBe(code);
});

test('a drain that ends before it has read the backlog has work left', () => {
  expect(exitCodeOf({ ending: 'timeout', began: false, report: summaryOf([]) })).toBe(4);
});

describe('the summary', () => {
  const summary = (issues, view = {}, sawWork = false) => {
    const report = summaryOf(issues.map(issueView));
    const closing = { ending: 'drained', began: true, named: false, report, view: scopeView(view), sawWork };
    return summaryLines(closing, plainScreen());
  };

  test('does not call work free whose cost is unknown', () => {
    const today = { usd: 0, tokens: 1200, budgetUsd: 100, tokenBudget: 5000 };
    expect(summary([], { today }, true)).toEqual([
      'Drained: nothing done. Spent 1,200 tokens today; no cost was reported.',
    ]);
  });

  test('lists what landed and what needs a person', () => {
    const done = { state: 'done', prUrl: 'https://github.com/acme/api/pull/9' };
    expect(summary([done, { state: 'blocked', key: 'acme/api#8', number: 8, reason: 'Which API?' }], {}, true)).toEqual(
      [
        'Done (1)',
        '  acme/api#7  Fix it  https://github.com/acme/api/pull/9',
        '',
        'Parked, blocked (1)',
        '  acme/api#8  Fix it  Which API?',
        '',
        'Drained: 1 done, 1 blocked. Spent $1.50 of $100.00 today.',
        'To see why an issue is parked: sluice show acme/api#8',
        'To try again: sluice retry --all',
      ],
    );
  });

  test.for([
    [[], {}, /no open issues.*--watch/],
    [[{ state: 'skipped', lane: 'untriaged' }], { untriaged: 1 }, /none is labelled headless.*run acme\/api#7/s],
    [[{ state: 'surfaced', needsApproval: true }], { headless: 1 }, /sluice queue.*sluice approve acme\/api#7/s],
  ])('says why there was nothing to do, and what to run next (%#)', ([issues, lanes, advice]) => {
    expect(summary(issues, { lanes: Object.assign(scopeView().lanes, lanes) }).join('\n')).toMatch(advice);
  });

  test('names the bound that left work', () => {
    const lines = summary([{}], { held: [{ by: 'budget', message: "The day's budget is spent." }] });
    expect(lines.join('\n')).toMatch(/Stopped with work left: 1 queued.*The day's budget is spent/s);
  });

  test('in JSON has every list, even an empty one', () => {
    const item = { repo: 'acme/api', number: 7, title: 'Fix it', reason: 'Because.', pr: null };
    const none = { done: [], blocked: [], failed: [], quarantined: [], waiting: [], surfaced: [], skipped: [] };
    expect(reportJson(summaryOf([issueView({ state: 'dispatched' })]))).toEqual({ ...none, queued: [item] });
    expect(previewJson({ issues: [issueView()], dispatch: [issueView()] })).toEqual({
      lanes: { headless: [item], interactive: [], consult: [], untriaged: [] },
      dispatch: [item],
    });
  });

  test('of a dry run is one ranked view', () => {
    const issues = [issueView({ tier: 'P0' }), issueView({ id: 2, key: 'acme/api#3', number: 3, lane: 'consult' })];
    expect(previewLines({ issues, dispatch: issues.slice(0, 1) }, scopeView(), plainScreen())).toEqual([
      'ISSUE       TIER  LANE      TITLE   WOULD',
      'acme/api#7  P0    headless  Fix it  dispatch',
      'acme/api#3        consult   Fix it  leave: Because.',
      '',
      'Would dispatch 1 issue. Nothing was changed.',
    ]);
  });
});
