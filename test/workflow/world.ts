// Plays the tracker, the forge, the outbox and a runner against the workflow alone. It keeps its own account of what
// was approved and what was green, so that the tests need not believe the workflow's.
import * as fc from 'fast-check';
import { JobResult } from '../../src/protocol/result.ts';
import { ScopeSettings } from '../../src/protocol/settings.ts';
import { Gate, isGate, writesCode } from '../../src/protocol/vocabulary.ts';
import { decide, initialState } from '../../src/workflow/decide.ts';
import { hasJob, openPullOf } from '../../src/workflow/selectors.ts';
import { WorkflowState } from '../../src/workflow/state.ts';

const TEXT = { number: 1, title: 'T', body: '', url: '', author: 'a', comments: [] };
const GOAL = { harness: 'claude', session: 's', workspace: 'w' };

const weighted = <Value>(usual: [number, Value][], ...rare: Value[]) =>
  fc.oneof(
    ...[...usual, ...rare.map((value) => [1, value] as const)].map(([weight, value]) => ({
      weight,
      arbitrary: fc.constant(value),
    })),
  );

const Turn = fc.record({
  answer: weighted(
    [[24, 'good']],
    'reject',
    'malformed',
    'timeout',
    'crash',
    'lost',
    'raced',
    'blocked',
    'outage',
    'protected',
    'unpushed',
    'incomplete',
    'close',
    'ask',
  ),
  inspection: weighted([[30, 'clear']], 'unapproved', 'reserved', 'answered'),
  ci: weighted(
    [
      [10, 'success'],
      [3, 'pending'],
      [3, null],
      [3, 'failure'],
    ],
    'skipped',
    'cancelled',
    'needs-approval',
    'unreadable',
  ),
  person: weighted(
    [
      [30, null],
      [2, 'push'],
      [3, 'retry'],
      [2, 'guide'],
      [4, 'approve'],
    ],
    'fresh',
    'cancel',
    'conflict',
    'review',
    'toggle',
    'relabel',
    'unlabel',
    'merge',
    'close-pull',
    'recall',
    'reserve',
  ),
  /** The outbox and the runner can be slow, so that people act in every phase. */
  stalls: weighted([[6, false]], true),
  refused: weighted([[12, false]], true),
  seconds: weighted(
    [
      [5, 1],
      [5, 70],
    ],
    2000,
  ),
});
export const CALM = {
  answer: 'good',
  inspection: 'clear',
  ci: 'success',
  person: null,
  stalls: false,
  refused: false,
  seconds: 70,
};

/** Random turns seldom get as far as a merge, so they follow a calm start of random length. */
export const Turns = fc
  .tuple(fc.nat(22), fc.array(Turn, { maxLength: 120, size: 'max' }))
  .map(([calm, turns]) => [...Array(calm).fill(CALM), ...turns]);

export const WORKFLOWS = [
  { workflow: 'single' },
  { workflow: 'gated' },
  { workflow: 'gated', merge: 'auto', close: 'auto' },
];

export class World {
  issue = {
    key: 'a/b#1',
    open: true,
    lane: 'headless',
    labels: [],
    skipReason: null,
    named: false,
    openBlockers: [],
    cycle: null,
    digest: '',
    closesOnMerge: true,
  };
  state = initialState(this.issue);
  now = 0;
  pull = null;
  /** Every event, with the state that it met and the decision. */
  readonly log = [];
  readonly merges = [];
  /** Kept commits that were pushed with no approval. */
  readonly unapproved = [];
  /** Guidance that no agent has had and nobody has withdrawn, and guidance that an agent had after it was withdrawn. */
  readonly owed = new Set<string>();
  readonly leaked = [];
  jobsSinceRetry = 0;
  readonly settings;
  #withdrawn = new Set<string>();
  #given = new Set<string>();
  #outbox = [];
  #job = null;
  #head = '';
  #ci = new Map();
  #verdicts = new Set<string>();
  #approvedCommit = false;
  #serial = 1;

  constructor(settings: object) {
    this.settings = ScopeSettings.parse({ repos: ['a/b'], ...settings });
  }

  get busy() {
    return this.#outbox.length > 0 || hasJob(this.state);
  }

  send(event: object) {
    const before = this.state;
    const decision = decide(before, event, { issue: this.issue, settings: this.settings, now: this.now });
    this.state = WorkflowState.parse(JSON.parse(JSON.stringify(decision.state)));
    this.log.push({ before, event, decision });
    for (const effect of decision.effects) {
      if (effect.kind === 'write') this.#outbox.push(effect.write);
      if (effect.kind === 'reset-failures') this.jobsSinceRetry = 0;
      if (effect.kind === 'offer-job') this.#job = { ...effect, checkedOut: this.#head };
    }
  }

  play(turn: typeof CALM) {
    this.now += turn.seconds * 1000;
    if (this.pull?.state === 'open') this.#ci.set(this.#head, turn.ci);
    this.#act(turn.person);
    // What people do on the tracker or the forge can go unnoticed for a turn, as it does between two refreshes.
    if (turn.person !== 'push') this.#look();
    if (turn.stalls) return;
    this.send({ kind: 'reconcile' });
    for (const write of this.#outbox.splice(0)) this.#perform(write, turn.refused);
    const { name } = this.state.phase;
    if (name === 'running' || this.state.stoppingJob) this.#finish(turn.answer);
    else if (name === 'admitted') this.#start(turn);
    else this.send({ kind: 'admitted' });
  }

  #push() {
    if (this.pull) this.pull.conflict = false;
    return (this.#head = String(++this.#serial).padStart(40, '0'));
  }

  #withdrawGuidance() {
    for (const word of [...this.owed, ...this.#given]) this.#withdrawn.add(word);
    this.owed.clear();
  }

  #endPull(state: string) {
    if (this.pull?.state !== 'open') return;
    this.pull.state = state;
    if (state === 'merged') [this.issue.open] = [false, this.owed.clear()];
  }

  #act(person: string | null) {
    const { issue, pull, state } = this;
    const retry = (guidance: string | null, fresh = false) => this.send({ kind: 'retry', guidance, fresh });
    const working = ['running', 'opening'].includes(state.phase.name);
    const acts = {
      push: () => pull?.state === 'open' && this.#push(),
      conflict: () => pull && (pull.conflict = true),
      review: () => pull?.reviews.push({ id: ++this.#serial, text: '' }),
      merge: () => this.#endPull('merged'),
      'close-pull': () => this.#endPull('closed'),
      retry: () => retry(null),
      guide: () => {
        const word = `<${++this.#serial}>`;
        if (working || (issue.open && state.phase.name !== 'closed')) this.owed.add(word);
        retry(word);
      },
      fresh: () => {
        retry(null, true);
        if (issue.open && !working && !['ready', 'closed'].includes(state.phase.name)) this.#withdrawGuidance();
      },
      cancel: () => (this.send({ kind: 'cancel' }), this.#withdrawGuidance()),
      approve: () => ((this.#approvedCommit = true), this.send({ kind: 'approve' })),
      toggle: () =>
        (issue.open = !issue.open) && this.send({ kind: 'reopened', by: 'a', trusted: this.#serial % 3 > 0 }),
      relabel: () => (issue.skipReason = issue.skipReason ? null : { code: 'assigned', to: ['a'] }),
      unlabel: () => (issue.labels = []),
      recall: () => this.send({ kind: 'recalled' }),
      reserve: () => this.send({ kind: 'reserved', by: 'a', until: this.now + 1000 }),
    };
    acts[person]?.();
  }

  #look() {
    const { pull } = this;
    if (!openPullOf(this.state.change)) return;
    const ci = this.#ci.get(this.#head);
    const checks = [
      { name: 'sluice/gates', state: 'success', detail: '' },
      ...(ci ? [{ name: 'ci', state: ci, detail: '' }] : []),
    ];
    // A reviewer approves once their request has been answered.
    const changeRequests = pull.reviews.filter(({ id }) => !this.state.change.pull.answeredReviews.includes(id));
    this.send({
      kind: 'pull-seen',
      knownHead: this.state.change.head.sha,
      pull: { ...pull, head: this.#head },
      mergedAt: null,
      conflict: pull.conflict,
      retargeted: false,
      feedback: { checks, changeRequests },
    });
  }

  #perform(write, refused: boolean) {
    const { name } = this.state.phase;
    if (write.kind === 'add-labels') {
      this.issue.labels = write.names;
      this.send({ kind: 'labelled', names: write.names });
    }
    if (write.kind === 'remove-labels') this.issue.labels = [];
    if (write.kind === 'close-issue' && name === 'done') this.issue.open = false;
    if (write.kind === 'open-pull' && name === 'opening') {
      if (refused) return this.send({ kind: 'write-refused', write: 'open-pull', message: 'No.' });
      this.pull = {
        number: ++this.#serial,
        url: '',
        draft: false,
        state: 'open',
        branch: write.branch,
        conflict: false,
        reviews: [],
      };
      this.send({ kind: 'pull-opened', pull: { ...this.pull, head: this.#head }, baseHasChecks: true });
    }
    if (write.kind === 'merge' && name === 'merging') {
      const accepted = !refused && write.sha === this.#head && this.pull.state === 'open';
      if (accepted) {
        const approved = Gate.options.every((gate) => this.#verdicts.has(gate + write.sha));
        this.merges.push({ approved, ci: this.#ci.get(write.sha), owedGuidance: this.owed.size });
        this.#endPull('merged');
      }
      this.send({ kind: 'merge-answered', refusal: accepted ? null : 'No.' });
      this.#look();
    }
  }

  #start({ inspection, answer }: typeof CALM) {
    const inspections = {
      clear: { issue: TEXT, approval: null, ownPull: null },
      unapproved: { why: 'stranger' },
      reserved: { by: 'a', until: this.now + 1000 },
      answered: { outcome: { status: 'blocked', summary: 'Earlier.' }, comment: 1 },
    };
    this.send({ kind: 'inspected', inspection: { kind: inspection, ...inspections[inspection] } });
    if (this.state.phase.name !== 'admitted') return;
    if (answer === 'outage') return this.#finish(answer);
    this.send({ kind: 'started', runner: 'r' });
    this.jobsSinceRetry += 1;
    if (this.#job.task.kept) return;
    for (const word of this.#job.context.guidance?.match(/<\d+>/g) ?? []) {
      if (this.#withdrawn.has(word)) this.leaked.push(word);
      this.owed.delete(word);
      this.#given.add(word);
    }
  }

  #finish(answer: string) {
    if (answer === 'outage' && this.state.phase.name === 'running') this.jobsSinceRetry -= 1;
    const result = JobResult.parse(this.state.stoppingJob ? { kind: 'cancelled' } : this.#resultOf(answer));
    const cost = { costUsd: 0, costIsEstimate: false, costIsPartial: false };
    this.send({
      kind: 'finished',
      result,
      runner: 'r',
      cost,
      charged: { usd: 0, tokens: 0, turns: 0 },
      dailyCap: null,
    });
  }

  #resultOf(answer: string) {
    const { task, checkedOut } = this.#job;
    const { stage } = task;
    if (answer === 'crash') return { kind: 'crashed', reason: '' };
    if (answer === 'lost') return { kind: 'lost' };
    if (answer === 'outage') return { kind: 'unavailable', cause: 'provider', reason: '' };
    if (answer === 'raced' || (writesCode(stage) && this.#head !== checkedOut))
      return { kind: 'unavailable', cause: 'interrupted', reason: '' };
    const answered = { kind: 'answered', checkedOut: checkedOut || null };
    if (answer === 'timeout') return { ...answered, bound: 'time' };
    if (answer === 'malformed') return { ...answered, answer: 'Looks good' };
    if (writesCode(stage)) return { ...answered, ...this.#write(task, answer) };
    if (!isGate(stage))
      return { ...answered, answer: { decision: { close: 'close', ask: 'triage' }[answer] ?? 'fix', reason: '' } };
    if (answer === 'good') this.#verdicts.add(stage + checkedOut);
    return { ...answered, answer: { verdict: answer === 'good' ? 'approve' : 'reject', no_proof_reason: 'none' } };
  }

  #write(task, answer: string) {
    const outcome = { status: answer === 'blocked' ? 'blocked' : 'done', summary: '', retrospective: '' };
    if (task.kept?.result.change.protectedPaths.length && !this.#approvedCommit) this.unapproved.push(task.kept);
    if (!task.kept && answer === 'blocked') return { outcome, goal: GOAL };
    if (!task.kept && answer === 'incomplete') return { outcome, problem: 'A file is ignored.' };
    if (!task.kept && answer === 'unpushed')
      return { outcome, change: { head: 'd'.repeat(40), fate: 'kept', protectedPaths: [] } };
    if (!task.kept && answer === 'protected') {
      this.#approvedCommit = false;
      return { outcome, change: { head: 'c'.repeat(40), fate: 'kept', protectedPaths: ['.sluice.toml'] } };
    }
    return { outcome, change: { head: this.#push(), fate: 'pushed', protectedPaths: [] } };
  }
}
