// The HTTP API as one table. The Worker's routes, /openapi.json and the runner's client all derive from it.
import * as z from 'zod';
import { GoalHandle, Lease, RunnerInfo, StartHold, StartPermit } from './job.ts';
import { JobResult, Usage } from './result.ts';
import { Config, RunOptions, ScopeName, ScopeSettings } from './settings.ts';
import { DayView, EventView, IssueHistory, IssueView, RepoCheck, RunnerView, ScopeView, TokenView } from './views.ts';
import { IssueState, Lane } from './vocabulary.ts';

export const BODY_LIMIT = 1024 * 1024;
/** The most log text that one heartbeat or result carries for one job. */
export const LOG_CHUNK = 32 * 1024;

export interface Endpoint {
  method: 'get' | 'post' | 'put' | 'delete';
  /** `{name}` takes the input field of that name. The other fields travel as the query of a GET, else as JSON. */
  path: string;
  role: 'admin' | 'runner';
  summary: string;
  input: z.ZodObject;
  output: z.ZodType;
  status?: 202;
}

const Whole = z.coerce.number<number>().int().nonnegative();
const Flag = z.union([z.boolean(), z.stringbool()]).default(false);
const Nothing = z.object({});
const InScope = z.object({ scope: ScopeName.optional() });
const Named = z.object({ name: ScopeName });
/** A key such as `owner/name#12`, a bare `12`, a web address, or `id:7` for the ledger's own id. */
const IssueName = z.string().max(500);
const Issues = z.object({ issues: z.array(IssueName).min(1).max(10) });
const Acted = z.object({ issues: z.array(IssueView.extend({ changed: z.boolean() })) });
/** On a host of the applied config. */
const InRepo = z.object({ repo: ScopeSettings.shape.repos.element });
const LeaseRef = z.object({ job: Whole, token: z.uuid() });
/** `offset` is where `text` begins in the runner's log file, in bytes. */
const LogChunk = z.object({
  offset: z
    .int()
    .min(0)
    .lt(2 ** 30),
  text: z.string().max(LOG_CHUNK),
});

export const endpoints = {
  applyConfig: {
    method: 'put',
    path: '/v1/config',
    role: 'admin',
    summary: 'Replace the scopes. Those left out keep their history and get no more work',
    input: z.object({ config: Config, run: RunOptions.optional() }),
    output: z.object({ scopes: z.array(z.string()) }),
  },
  kick: {
    method: 'post',
    path: '/v1/scopes/{name}/kick',
    role: 'admin',
    summary: 'Refresh a scope now',
    input: Named,
    output: Nothing,
    status: 202,
  },
  stop: {
    method: 'post',
    path: '/v1/scopes/{name}/stop',
    role: 'admin',
    summary: 'Let running stages finish, and start no more',
    input: Named,
    output: Nothing,
  },
  resume: {
    method: 'post',
    path: '/v1/scopes/{name}/resume',
    role: 'admin',
    summary: 'Start work again in a stopped scope and its paused repositories',
    input: Named,
    output: Nothing,
  },
  status: {
    method: 'get',
    path: '/v1/status',
    role: 'admin',
    summary: 'Totals, running agents, spend and problems for each scope',
    input: InScope,
    output: z.object({ scopes: z.array(ScopeView), lastEvent: z.int() }),
  },
  issues: {
    method: 'get',
    path: '/v1/issues',
    role: 'admin',
    summary: 'Open issues in rank order, or issues by when they last changed state',
    input: InScope.extend({
      lane: Lane.optional(),
      state: IssueState.optional(),
      repo: z.string().max(200).optional(),
      /** `recent` lists only issues that the workflow has touched, closed ones included. */
      order: z.enum(['rank', 'recent']).default('rank'),
      /** Only issues with a job that awaits a runner: what a dry run would dispatch. */
      ready: Flag,
      limit: Whole.min(1).max(1000).default(50),
      offset: Whole.default(0),
    }),
    output: z.object({ issues: z.array(IssueView), more: z.boolean() }),
  },
  story: {
    method: 'get',
    path: '/v1/story',
    role: 'admin',
    summary: "One issue's state, verdicts, jobs and events",
    input: z.object({ issue: IssueName }),
    output: IssueHistory,
  },
  log: {
    method: 'get',
    path: '/v1/jobs/{job}/log',
    role: 'admin',
    summary: "A job's output. Pass `next` back as `from` to read on; `ended` says that no more will come",
    input: z.object({ job: Whole, from: Whole.default(0) }),
    output: z.object({ text: z.string(), next: z.int(), ended: z.boolean() }),
  },
  events: {
    method: 'get',
    path: '/v1/events',
    role: 'admin',
    summary: 'The audit log, oldest first. With `exits`, one row per stage exit',
    input: InScope.extend({ after: Whole.default(0), exits: Flag, limit: Whole.min(1).max(1000).default(200) }),
    output: z.object({ events: z.array(EventView) }),
  },
  days: {
    method: 'get',
    path: '/v1/days',
    role: 'admin',
    summary: 'Spend, finished issues and backlog for each of the last 30 days',
    input: InScope,
    output: z.object({ days: z.array(DayView) }),
  },
  retry: {
    method: 'post',
    path: '/v1/retry',
    role: 'admin',
    summary: 'Queue parked issues again',
    input: Issues.extend({ guidance: z.string().max(8000).optional(), fresh: z.boolean().default(false) }),
    output: Acted,
  },
  cancel: {
    method: 'post',
    path: '/v1/cancel',
    role: 'admin',
    summary: 'End the work on issues and park them as blocked',
    input: Issues,
    output: Acted,
  },
  approve: {
    method: 'post',
    path: '/v1/approve',
    role: 'admin',
    summary: "Approve a stranger's issue as it stands, or a change to protected paths",
    /** With `revision`, it is refused if the issue no longer has that one. */
    input: Issues.extend({ revision: z.string().max(100).optional() }),
    output: Acted,
  },
  runners: {
    method: 'get',
    path: '/v1/runners',
    role: 'admin',
    summary: 'The runners that have called',
    input: Nothing,
    output: z.object({ runners: z.array(RunnerView) }),
  },
  tokens: {
    method: 'get',
    path: '/v1/tokens',
    role: 'admin',
    summary: 'The names of the runner tokens',
    input: Nothing,
    output: z.object({ tokens: z.array(TokenView) }),
  },
  createToken: {
    method: 'post',
    path: '/v1/tokens',
    role: 'admin',
    summary: 'Make a runner token. It is shown once. With `replace`, one of the same name stops working',
    input: Named.extend({ replace: z.boolean().default(false) }),
    output: z.object({ token: z.string() }),
  },
  revokeToken: {
    method: 'delete',
    path: '/v1/tokens/{name}',
    role: 'admin',
    summary: 'Revoke a runner token',
    input: Named,
    output: Nothing,
  },
  listRepos: {
    method: 'get',
    path: '/v1/forge/repos',
    role: 'admin',
    summary: 'One page of the repositories that `owner/*` stands for. Pass `next` back as `page`',
    input: InRepo.extend({ page: z.string().max(2000).optional() }),
    output: z.object({ repos: z.array(z.string()), next: z.string().nullable() }),
  },
  checkRepo: {
    method: 'get',
    path: '/v1/forge/check',
    role: 'admin',
    summary: "What the Worker's credential may do in a repository, and the rules of its base branch",
    input: InRepo.extend({ branch: ScopeSettings.shape.base_branch }),
    output: RepoCheck,
  },
  createLabels: {
    method: 'post',
    path: '/v1/forge/labels',
    role: 'admin',
    summary: 'Create the lane and tier labels that a repository lacks',
    input: InRepo.extend({ labels: ScopeSettings.shape.labels }),
    output: z.object({ created: z.array(z.string()) }),
  },
  registerWebhook: {
    method: 'post',
    path: '/v1/forge/webhook',
    role: 'admin',
    summary: "Point a repository's webhook at this Worker, which the forge reaches at `url`. Safe to repeat",
    input: InRepo.extend({ url: z.url({ protocol: /^https?$/ }).max(500) }),
    output: z.object({ url: z.string() }),
  },

  claim: {
    method: 'post',
    path: '/v1/runner/claim',
    role: 'runner',
    summary: 'Lease the best ready job. Repeating a token returns the same job',
    input: z.object({
      runner: RunnerInfo,
      /** Becomes the lease's token. */
      token: z.uuid(),
      /** Every job that the runner has. Unstarted leases of its that are not listed go back. */
      holding: z.array(z.int()).max(2000),
      /** `now`: a slot is free. `next`: to prepare ahead. `better`: only a job that outranks one it has prepared. */
      want: z.enum(['now', 'next', 'better']),
    }),
    output: z.object({ lease: Lease.nullable() }),
  },
  heartbeat: {
    method: 'post',
    path: '/v1/runner/heartbeat',
    role: 'runner',
    summary: 'Extend leases, send progress, and learn which jobs to end',
    input: z.object({
      runner: RunnerInfo,
      jobs: z
        .array(LeaseRef.extend({ usage: Usage.optional(), goal: GoalHandle.optional(), log: LogChunk.optional() }))
        .max(2000),
    }),
    /** A `cancelled` job still owes a result; a `void` lease can write nothing more. */
    output: z.object({ cancelled: z.array(z.int()), void: z.array(z.int()) }),
  },
  start: {
    method: 'post',
    path: '/v1/jobs/{job}/start',
    role: 'runner',
    summary: 'Take a slot, or learn from `hold` why there is none: the cap, a stop or the budgets',
    /** `behind` counts this runner's better jobs in the scope that are still being prepared. */
    input: LeaseRef.extend({ behind: z.int().nonnegative().default(0) }),
    output: z.object({ grant: StartPermit.nullable(), hold: StartHold.nullable() }),
  },
  finish: {
    method: 'post',
    path: '/v1/jobs/{job}/finish',
    role: 'runner',
    summary: 'Confirm the lease, as before a push. With `usage`, the agent has ended and its slot is free',
    input: LeaseRef.extend({ usage: Usage.optional() }),
    output: z.object({ cancelled: z.boolean() }),
  },
  report: {
    method: 'post',
    path: '/v1/jobs/{job}/result',
    role: 'runner',
    summary: "Hand in a job's result. Safe to repeat",
    input: LeaseRef.extend({ result: JobResult, log: LogChunk.optional() }),
    output: Nothing,
  },
  giveBack: {
    method: 'post',
    path: '/v1/jobs/{job}/give-back',
    role: 'runner',
    summary: 'Return a job that has not started',
    input: LeaseRef,
    output: Nothing,
  },
  gitToken: {
    method: 'post',
    path: '/v1/jobs/{job}/git-token',
    role: 'runner',
    summary: "A short-lived token for the job's repository, if a GitHub App can make one",
    input: LeaseRef,
    output: z.object({ token: z.string().nullable(), expiresAt: z.int().nullable() }),
  },
} as const satisfies Record<string, Endpoint>;

export type Operation = keyof typeof endpoints;
export type Request<Name extends Operation> = z.input<(typeof endpoints)[Name]['input']>;
export type Input<Name extends Operation> = z.output<(typeof endpoints)[Name]['input']>;
export type Output<Name extends Operation> = z.output<(typeof endpoints)[Name]['output']>;

/** A WebSocket for runners. Each message is `work` (claim and start) or `check` (send a heartbeat now). */
export const NOTIFIER_PATH = '/v1/runner/doorbell';
export type RunnerSignal = 'work' | 'check';
