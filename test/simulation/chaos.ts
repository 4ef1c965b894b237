// One seeded run: a stretch in which everything may go wrong, then a calm in which every issue must come to rest.
import { env } from 'cloudflare:workers';
import { MINUTE, SECOND } from '../../src/protocol/duration.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import { Gate, writesCode } from '../../src/protocol/vocabulary.ts';
import { Unreachable } from '../../runner/system/client.ts';
import { newSha, OWNER, type Repo, STRANGER } from './forge.ts';
import { NO_FAULTS, Platform, type Sabotage } from './platform.ts';
import { type Random, seeded } from './random.ts';
import { Rig } from './rig.ts';
import { type Agent, answer, outcome, REJECTION, type Runner, usual, type Work } from './runner.ts';

const STEPS = 3000;
const CAP = 2;
const FAULTS = { killed: 0.01, failedBefore: 0.01, failedAfter: 0.04, messageLost: 0.1, messageRepeated: 0.15 };
const POISON = 'POISON';

/** Resolves to the promises that were broken. */
export async function simulate(seed: number, sabotage: Sabotage | null = null) {
  await Platform.emptyLedger();
  const random = seeded(seed);
  const rig = new Rig(random);
  const repo = rig.addRepo();
  repo.open();
  repo.open({ labels: ['headless', 'P1'] });
  repo.open(random.chance(0.5) ? { body: 'Blocked by #1' } : { author: STRANGER });
  const [gated, triage] = [random.chance(0.6), random.chance(0.4)];
  if (triage) repo.open({ labels: [], author: random.pick([OWNER, STRANGER]) });
  await rig.configure({
    triage,
    max_parallel: CAP,
    daily_budget_usd: 1e4,
    daily_token_budget: 1e10,
    every: '2m',
    ci_settle: '5s',
    ...(gated && { workflow: 'gated', merge: 'auto' }),
  });
  for (let n = 0; n < 3; n++) {
    const runner = await rig.addRunner({ slots: 1 });
    runner.agent = (work) => {
      work.finishedAt = rig.now;
      return withGoal(erratic(work, random), work, runner, random);
    };
  }

  const approvals: Approval[] = [];
  watch(rig, repo);
  // The moment between deciding to merge and merging is short, so it gets a push of its own in half the runs.
  let ambushes = random.below(2);
  rig.hostFault = (call) => {
    if (call === 'merge' && ambushes-- > 0) for (const { branch } of openPulls(repo)) repo.push(branch);
  };

  Object.assign(rig, { manual: true, sabotage, faults: FAULTS });
  await storm(rig, repo, random, approvals);
  rig.faults = { ...NO_FAULTS };
  await rig.drain();
  rig.manual = false;
  await calm(rig, repo);
  await audit(rig, repo);
  auditRunners(rig, repo, approvals);
  const started = rig.runners.flatMap((runner) => runner.started);
  const merged = [...repo.pulls.values()].filter(({ mergedBy }) => mergedBy === 'sluice').length;
  return {
    violations: [...new Set(rig.violations)],
    jobs: started.length,
    resumedGoals: started.filter(({ spec }) => spec.resume).length,
    published: started.filter(({ spec }) => spec.kind === 'publish').length,
    triaged: started.filter(({ spec }) => spec.kind === 'triage').length,
    merged,
  };
}

type Approval = { issue: number; at: number };

const issuesOf = (repo: Repo) => [...repo.entries.values()].filter(({ isPull }) => !isPull).map(({ number }) => number);

/** Half of the writing jobs pursue a native goal, whose session is named after the runner that has it. */
function withGoal(result: ReturnType<Agent>, { spec }: Work, runner: Runner, random: Random) {
  const pursues = spec.kind === 'stage' && writesCode(spec.stage) && (spec.resume || random.chance(0.5));
  const goal = spec.resume ?? { harness: 'claude', session: runner.info.id, workspace: 'workspace' };
  return result && pursues ? { ...result, goal } : result;
}

function erratic(work: Work, random: Random) {
  if (work.spec.kind === 'publish') return usual(work);
  if (writesCode(work.spec.stage) && random.chance(0.15))
    return outcome('done', { change: { head: newSha(), fate: 'kept', protectedPaths: ['.sluice.toml'] } });
  if (!random.chance(0.15)) return usual(work);
  const outage = { kind: 'unavailable', cause: random.pick(['provider', 'harness', 'setup']), reason: 'It is away.' };
  const own = writesCode(work.spec.stage)
    ? [outcome('blocked', { change: true }), outcome('done')]
    : [REJECTION, answer('prose')];
  return random.pick([null, outage, { kind: 'crashed', reason: 'It died.' }, ...own]);
}

/** Checks that hold after every step. */
function watch(rig: Rig, repo: Repo) {
  rig.afterJobsChange = async () => {
    const running = await env.DB.prepare(
      `SELECT count(*) AS n FROM jobs WHERE ended_at IS NULL AND state = 'running'`,
    ).first('n');
    if (running > CAP) rig.violations.push('More jobs ran than max_parallel allows');
  };
  repo.onMerge = ({ head }) => {
    const approved = rig.runners
      .flatMap(({ started }) => started)
      .filter(({ result }) => result?.checkedOut === head && result.answer?.verdict === 'approve');
    const gates = Gate.options.every((gate) => approved.some(({ spec }) => spec.stage === gate));
    const green = repo.checks.get(head)?.some(({ name, state }) => name === 'ci' && state === 'success');
    if (!gates || !green) rig.violations.push('A head was merged without its gates and green CI');
  };
}

const expected = (error: unknown) => {
  if (!(
    error instanceof Unreachable ||
    (error instanceof Refusal && ['internal', 'not-found', 'conflict', 'forge'].includes(error.code))
  ))
    throw error;
};

async function storm(rig: Rig, repo: Repo, random: Random, approvals: Approval[]) {
  const calling = new Set<Runner>();
  const stalledUntil = new Map<Runner, number>();
  const calls: Promise<unknown>[] = [];
  const deliveries: number[] = [];
  repo.onChange = (number) => deliveries.push(number);

  function actAs(runner: Runner) {
    if (calling.has(runner) || rig.now < (stalledUntil.get(runner) ?? 0)) return;
    if (random.chance(0.015)) return void stalledUntil.set(runner, rig.now + random.below(8 * MINUTE));
    if (random.chance(0.005)) return void (runner.jobs = []);
    const work = runner.jobs.length > 0 && random.chance(0.7) && random.pick(runner.jobs);
    const call = work ? runner.advance(work) : random.chance(0.7) ? runner.claim() : runner.heartbeat();
    calling.add(runner);
    calls.push(call.catch(expected).finally(() => calling.delete(runner)));
  }

  for (let step = 0; step < STEPS; step++) {
    rig.now += random.below(40);
    if (rig.busy && random.chance(0.78)) await rig.step();
    else if (rig.messages.length > 0 && random.chance(0.4)) rig.deliver();
    else if (random.chance(0.1)) {
      // A task's lease outlasts any one call to the forge, so long gaps fall between invocations.
      if (!rig.busy) rig.now += random.below(70 * SECOND);
      rig.tick();
      reportChecks(repo, () =>
        random.pick(['pending', 'success', 'success', 'success', 'success', 'failure'] as const),
      );
    } else if (random.chance(0.025)) meddle(rig, repo, random, calls);
    else if (random.chance(0.015)) approve(rig, repo, random, calls, approvals);
    else if (deliveries.length > 0 && random.chance(0.03))
      calls.push((async () => rig.webhook(repo, random.pick(deliveries)))().catch(() => {}));
    else actAs(random.pick(rig.runners));
    // Replies are read, and signatures made, outside the steps.
    if (step % 8 === 0) await scheduler.wait(0);
  }
  rig.faults = { ...NO_FAULTS };
  let open = true;
  void Promise.all(calls).finally(() => (open = false));
  for (; open; await scheduler.wait(0)) await rig.drain();
  await Promise.all(calls);
}

const openPulls = (repo: Repo) => [...repo.pulls.values()].filter(({ state }) => state === 'open');

function reportChecks(repo: Repo, state: () => 'pending' | 'success' | 'failure') {
  for (const { head } of openPulls(repo)) {
    const last = repo.checks.get(head)?.find(({ name }) => name === 'ci')?.state ?? 'pending';
    if (last === 'pending') repo.report(head, state());
  }
}

function approve(rig: Rig, repo: Repo, random: Random, calls: Promise<unknown>[], approvals: Approval[]) {
  const approval = { issue: random.pick(issuesOf(repo)), at: rig.now };
  approvals.push(approval);
  if (random.chance(0.5)) repo.comment(approval.issue, '/sluice approve');
  else {
    // It counts from when the Worker takes it, which is at the latest when the call ends.
    const call = rig.admin('approve', { issues: [String(approval.issue)] }).catch(expected);
    calls.push(call.finally(() => (approval.at = rig.now)));
  }
}

function meddle(rig: Rig, repo: Repo, random: Random, calls: Promise<unknown>[]) {
  const number = random.pick(issuesOf(repo));
  const pull = openPulls(repo).length > 0 ? random.pick(openPulls(repo)) : null;
  const act = (name: 'retry' | 'cancel') => calls.push(rig.admin(name, { issues: [String(number)] }).catch(expected));
  const { open, labels, author } = repo.issue(number);
  random.pick([
    () => (open ? repo.change(number, { open: false }) : repo.reopen(number)),
    () => (labels.includes('headless') ? repo.unlabel(number, 'headless') : repo.label(number, ['headless'])),
    () => repo.unlabel(number, 'harness-quarantine'),
    () =>
      repo.comment(
        number,
        random.pick([
          '/sluice retry',
          '/sluice retry --fresh',
          '/sluice retry keep it small',
          '/sluice cancel',
          'A thought.',
        ]),
      ),
    () => repo.comment(number, `/sluice cancel ${author === STRANGER ? '' : POISON}`, STRANGER),
    () => repo.change(number, { title: `Edited at ${rig.now}` }),
    () => calls.push(rig.configure(rig.settings).catch(expected)),
    () =>
      calls.push(
        rig.admin(random.pick(['stop', 'resume', 'resume', 'kick'] as const), { name: 'core' }).catch(expected),
      ),
    () => act('retry'),
    () => act('cancel'),
    () => pull && repo.push(pull.branch),
    () => pull && repo.review(pull.number, 'changes-requested'),
    () => pull && (pull.conflict = true),
    () => pull && repo.report(pull.head, 'pending'),
    () => pull && repo.endPull(pull.number, random.pick(['merged', 'closed'] as const)),
  ])();
}

async function calm(rig: Rig, repo: Repo) {
  for (const runner of rig.runners) runner.agent = usual;
  if ((await rig.scope()).stopped) await rig.admin('resume', { name: 'core' });
  for (let minute = 0, restful = 0; restful < 3; minute++) {
    if (minute > 150)
      return void rig.violations.push(
        `It never came to rest: ${JSON.stringify((await rig.admin('issues', {})).issues.map(({ reason }) => reason))}`,
      );
    reportChecks(repo, () => 'success');
    await rig.pass(1);
    const { busy, syncing } = await rig.scope();
    const { issues } = await rig.admin('issues', {});
    const unfinished = issues.some(
      ({ state, reason, reasonCode }) =>
        state === 'queued' ||
        state === 'dispatched' ||
        (state === 'waiting' && reasonCode !== 'blocked' && !reason.includes('a reviewer who')),
    );
    // `drain` ends on this word, so it must never be given while an issue awaits its turn.
    if (!busy && !syncing && issues.some(({ state }) => state === 'queued' || state === 'dispatched'))
      rig.violations.push('The scope was called idle with work to do');
    restful = busy || syncing || unfinished ? 0 : restful + 1;
  }
}

/** Checks on goals, kept commits and triage. */
function auditRunners(rig: Rig, repo: Repo, approvals: Approval[]) {
  const fail = (broken: boolean, promise: string) => broken && rig.violations.push(promise);
  for (const { started, info } of rig.runners) {
    for (const { spec } of started) {
      fail(
        spec.resume !== null && spec.resume.session !== info.id,
        'A goal was resumed on a runner that does not have it',
      );
      if (spec.kind !== 'publish') continue;
      const maker = started.find(
        ({ result }) => result?.change?.head === spec.approvedHead && result.change.fate === 'kept',
      );
      fail(!maker, 'A kept commit was asked of a runner that does not have it');
      const approved = approvals.some(({ issue, at }) => issue === spec.issue && at + SECOND > maker?.finishedAt);
      fail(!approved, 'A change to protected paths was published without an approval that came after it');
    }
  }
  for (const { author, labelled } of repo.entries.values())
    fail(
      author === STRANGER && labelled.some(({ label, by }) => label === 'headless' && by === OWNER),
      "Triage approved a stranger's issue",
    );
}

/** Checks on all that happened. */
async function audit(rig: Rig, repo: Repo) {
  const fail = (broken: boolean, promise: string) => broken && rig.violations.push(promise);
  const repeats = (values: unknown[]) => new Set(values).size < values.length;
  const started = rig.runners.flatMap((runner) => runner.started);
  const texts = [...repo.entries.values()].flatMap(({ body, thread }) => [
    body,
    ...thread.map((comment) => comment.body),
  ]);
  const jobs = (await env.DB.prepare('SELECT * FROM jobs').all()).results;

  fail(repeats(started.map(({ job }) => job)), 'Two leases started the same job');
  fail(
    repeats(texts.flatMap((text) => text.match(/<!-- sluice:.*?-->/) ?? [])),
    'A comment or pull request was made twice',
  );
  fail(
    started.some(({ grant }) => JSON.stringify(grant).includes(POISON)),
    "A stranger's text reached an agent",
  );
  for (const { job, token, result } of rig.runners.flatMap((runner) => runner.accepted)) {
    const stored = jobs.find(({ id }) => id === job);
    const kinds = stored?.cancelled && result.kind === 'unavailable' ? ['cancelled'] : [result.kind];
    fail(stored?.token !== token || !kinds.includes(stored.result), 'An accepted result is not the one on record');
  }
  for (const issue of new Set(jobs.map(({ issue_id }) => issue_id))) {
    const spans = jobs.filter((job) => job.issue_id === issue && job.started_at !== null);
    fail(
      spans.some((job, at) => at > 0 && job.started_at < spans[at - 1].ended_at),
      'An issue had two jobs at once',
    );
  }
  fail(
    jobs.some(({ ended_at }) => ended_at === null),
    'A job never ended',
  );
  fail((await env.DB.prepare('SELECT count(*) AS n FROM outbox').first('n')) > 0, 'A write was never sent');
  for (const number of issuesOf(repo)) {
    const { state, open, pr, reason } = await rig.issue(number);
    fail(reason === '', 'A state has no reason');
    fail(open !== repo.issue(number).open, 'The ledger and the forge disagree on what is open');
    fail(state === 'done' && !repo.pulls.has(pr), 'An issue is done with no pull request');
  }
}
