// The state machine alone, under random verdicts, pushes, CI results and timeouts.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { JobResult } from '../../src/protocol/result.ts';
import { ScopeSettings } from '../../src/protocol/settings.ts';
import { Gate, isGate, writesCode } from '../../src/protocol/vocabulary.ts';
import { decide, wakeAt } from '../../src/workflow/decide.ts';
import { MOST_JOBS } from '../../src/workflow/dispatching.ts';
import { Flow } from '../../src/workflow/flow.ts';

const FACTS = {
  ref: 'a/b#1',
  number: 1,
  title: 'T',
  open: true,
  lane: 'headless',
  labels: [],
  aside: null,
  named: false,
  openBlockers: [],
  digest: '',
};
const ISSUE = { number: 1, title: 'T', body: '', url: '', author: 'a', comments: [] };
const ANSWERS = ['good', 'reject', 'malformed', 'timeout', 'crash', 'lost', 'raced'] as const;

const weighted = <Value>(...choices: [number, Value][]) =>
  fc.oneof(...choices.map(([weight, value]) => ({ weight, arbitrary: fc.constant(value) })));
const Turn = fc.record({
  answer: weighted([20, 'good'], ...ANSWERS.slice(1).map((answer) => [1, answer])),
  ci: weighted([10, 'success'], [3, 'pending'], [3, null], [1, 'failure'], [1, 'skipped']),
  person: weighted([30, null], [3, 'push'], [1, 'conflict'], [1, 'review']),
  seconds: weighted([5, 1], [5, 70], [1, 2000]),
});
const CALM = { answer: 'good', ci: 'success', person: null, seconds: 70 };

/** Plays the forge and a runner against the workflow. It keeps its own account of what was approved and was green. */
function play(turns: (typeof CALM)[], workflow: string) {
  const settings = ScopeSettings.parse({ repos: ['a/b'], workflow, merge: workflow === 'gated' ? 'auto' : 'never' });
  let [flow, now, heads, jobs, reviews] = [Flow.parse({}), 0, 0, 0, 0];
  const forge = { head: '', state: 'open', ci: new Map(), conflict: false };
  const approvals = new Set<string>();
  const merges: { approved: boolean; ci: unknown }[] = [];
  let checkedOut = '';
  const push = () => ((forge.conflict = false), (forge.head = String(++heads).padStart(40, '0')));
  const pull = () => ({ number: 2, url: '', draft: false, state: forge.state, branch: flow.branch, head: forge.head });

  function send(event: object) {
    const decision = decide(flow, event, { facts: FACTS, settings, now });
    flow = Flow.parse(JSON.parse(JSON.stringify(decision.flow)));
    for (const { write } of decision.effects) {
      if (write?.kind === 'open-pull') send({ kind: 'pull-opened', pull: pull() });
      if (write?.kind !== 'merge') continue;
      merges.push({
        approved: Gate.options.every((gate) => approvals.has(gate + write.sha)),
        ci: forge.ci.get(write.sha),
      });
      forge.state = 'merged';
      look();
    }
  }
  function look(changeRequests: object[] = []) {
    if (!flow.pull) return;
    const state = forge.ci.get(forge.head);
    const checks = [
      { name: 'sluice/gates', state: 'success', detail: '' },
      ...(state ? [{ name: 'ci', state, detail: '' }] : []),
    ];
    send({
      kind: 'pull-seen',
      knownHead: flow.head,
      pull: pull(),
      conflict: forge.conflict,
      retargeted: false,
      feedback: { checks, changeRequests },
    });
  }
  function result(answer: string) {
    const { stage } = flow;
    if (answer === 'crash') return { kind: 'crashed', reason: '' };
    if (answer === 'lost') return { kind: 'lost' };
    if (answer === 'raced' || (writesCode(stage) && forge.head !== checkedOut))
      return { kind: 'unavailable', cause: 'interrupted', reason: '' };
    const answered = { kind: 'answered', checkedOut: checkedOut || null };
    if (answer === 'timeout') return { ...answered, bound: 'time' };
    if (answer === 'malformed') return { ...answered, answer: 'Looks good' };
    if (writesCode(stage))
      return {
        ...answered,
        outcome: { status: 'done', summary: '', retrospective: '' },
        change: { head: push(), fate: 'pushed', protectedPaths: [] },
      };
    if (!isGate(stage)) return { ...answered, answer: { decision: 'fix', reason: '' } };
    if (answer === 'good') approvals.add(stage + checkedOut);
    return { ...answered, answer: { verdict: answer === 'good' ? 'approve' : 'reject', no_proof_reason: 'none' } };
  }

  for (let at = 0; at < turns.length || !flow.settled || flow.job; at++) {
    expect(at, 'it comes to an end').toBeLessThan(turns.length + 4 * MOST_JOBS);
    const { answer, ci, person, seconds } = turns[at] ?? CALM;
    now += seconds * 1000;
    if (flow.pull && forge.state === 'open') {
      if (person === 'push') push();
      if (person === 'conflict') forge.conflict = true;
      forge.ci.set(forge.head, ci);
    }
    // A person's push goes unnoticed for a turn, as it does between two refreshes.
    if (person !== 'push') look(person === 'review' ? [{ id: ++reviews, text: '' }] : []);
    send({ kind: 'reviewed' });
    if (flow.job)
      send({ kind: 'finished', result: JobResult.parse(result(answer)), runner: '', usd: 0, rationed: false });
    else {
      for (const event of [
        { kind: 'admitted' },
        { kind: 'inspected', inspection: { kind: 'clear', issue: ISSUE, approval: null, ownPull: null } },
        { kind: 'started', runner: 'r' },
      ])
        send(event);
      if (flow.job) [checkedOut, jobs] = [forge.head, jobs + 1];
    }
    const awaited = flow.settled || flow.job || flow.state === 'queued' || wakeAt(flow) !== null;
    expect([awaited, flow.reason]).toEqual([expect.toBeOneOf([true, 'running', 'ending']), expect.stringMatching(/./)]);
  }
  return { merges, jobs, flow };
}

test.for(['gated', 'single'])(
  'in %s, nothing merges without three approvals and green CI on that SHA, and every issue ends',
  async (workflow) => {
    const endings = new Set<string>();
    await fc.assert(
      fc.property(fc.array(Turn, { maxLength: 120, size: 'max' }), (turns) => {
        const { merges, jobs, flow } = play(turns, workflow);
        expect(merges).toEqual(flow.pull?.state === 'merged' ? [{ approved: true, ci: 'success' }] : []);
        expect(jobs).toBeLessThanOrEqual(MOST_JOBS);
        endings.add(flow.pull?.state === 'merged' ? 'merged' : flow.state);
      }),
      { seed: 2027, numRuns: 500 },
    );
    expect([...endings]).toEqual(
      expect.arrayContaining(
        workflow === 'gated' ? ['merged', 'quarantined', 'blocked'] : ['done', 'failed', 'quarantined'],
      ),
    );
  },
);
