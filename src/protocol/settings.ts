// Each setting is defined here once. Config keys, flags, the JSON Schema and the reference derive from these schemas.
import * as z from 'zod';
import { parseRepoAddress } from './address.ts';
import { AUTHOR_FORM } from './commits.ts';
import { Duration, PositiveDuration } from './duration.ts';
import { Prices } from './prices.ts';
import { DirectorMode, HarnessName, Lane, Stage, Tier } from './vocabulary.ts';

const Name = z.string().trim().min(1).max(200);
const Names = z.array(Name).max(1000);
const Count = z.int().positive();
const Dollars = z.number().positive();
const Command = z.string().trim().min(1).max(4000);

const Repo = z
  .string()
  .trim()
  .max(500)
  .refine((text) => parseRepoAddress(text) !== null, {
    error: ({ input }) => `${JSON.stringify(input)} is not a repository; write owner/name, owner/* or its address`,
  });

/** What the scopes that set no daily budget may spend between them. */
export const SHARED_DAILY_BUDGET = { usd: 100, tokens: 50_000_000 };

export const StageSettings = z.strictObject({
  harness: HarnessName.optional().describe('The harness for this stage'),
  model: Name.optional().describe('The model for this stage'),
  effort: Name.optional().describe('The reasoning effort for this stage'),
  timeout: PositiveDuration.optional().describe('The time limit of this stage'),
  max_parallel: Count.optional().describe('Agents running this stage at once'),
});

export const ScopeSettings = z.strictObject({
  repos: z.array(Repo).min(1).max(2000).describe('Repositories: owner/name, owner/*, or a web, HTTPS or SSH address'),
  forge: z
    .enum(['github', 'forgejo', 'gitea'])
    .optional()
    .describe('The kind of forge: github for github.com, else forgejo. Say github for Enterprise Server'),
  every: PositiveDuration.default('5m').describe('How often to look for changes on the forge'),
  select: z
    .enum(['labels', 'all'])
    .default('labels')
    .describe('labels takes the headless lane; all takes every open issue not labelled for a person'),
  label: Names.default([]).describe('Take only issues that have all of these labels'),
  exclude_label: Names.default([]).describe('Leave issues that have any of these labels'),
  milestone: Name.optional().describe('Take only issues in this milestone'),
  author: Names.default([]).describe('Take only issues opened by one of these people'),
  assignee: Names.default([]).describe('Take only issues assigned to one of these people'),
  labels: z
    .partialRecord(z.enum([...Lane.exclude(['untriaged']).options, ...Tier.options]), Names.min(1))
    .default({})
    .describe('Your own label names for a lane or tier, in place of the usual ones'),
  workflow: z.enum(['single', 'gated']).default('single').describe('One agent per issue, or stages with gates'),
  merge: z.enum(['never', 'auto']).default('never').describe('auto merges once every gate and CI pass (gated only)'),
  merge_method: z.enum(['squash', 'merge', 'rebase']).default('squash').describe('How to merge'),
  ci: z.enum(['required', 'none']).default('required').describe('none is for a repository that has no checks'),
  ci_settle: Duration.default('60s').describe('How long checks must stay green when none are named as required'),
  required_checks: Names.default([]).describe('Checks that must succeed before a merge'),
  close: z
    .enum(['propose', 'auto'])
    .default('propose')
    .describe('Whether investigate only proposes closing an issue, or closes it'),
  max_parallel: Count.max(1000).optional().describe('Agents running at once: 2 by default, 10 when gated'),
  max_open_prs: Count.default(50).describe("Sluice's own open pull requests per repository; none start beyond it"),
  harness: HarnessName.default('claude').describe('The coding agent'),
  model: Name.optional().describe("The model; by default the harness's own"),
  effort: Name.optional().describe("The reasoning effort; by default the harness's own"),
  director_mode: DirectorMode.default('auto').describe("The harness's native goal, or Sluice's managed loop"),
  max_turns: Count.default(200).describe('Turns per job'),
  max_budget_usd: Dollars.default(10).describe('Dollars per job. Dollar limits bind every harness with an API key'),
  token_budget: Count.default(5_000_000).describe('Tokens per job'),
  max_silence: PositiveDuration.default('15m').describe('How long a harness may say nothing before it is stopped'),
  issue_budget_usd: Dollars.default(25).describe('Dollars per issue between retries'),
  issue_token_budget: Count.default(12_500_000).describe('Tokens per issue between retries'),
  issue_max_turns: Count.default(1000).describe('Turns per issue between retries'),
  daily_budget_usd: Dollars.optional().describe(
    `Dollars per UTC day; running jobs count at their ceiling. Scopes that set none share ${SHARED_DAILY_BUDGET.usd}`,
  ),
  daily_token_budget: Count.optional().describe(
    `Tokens per UTC day; running jobs count at their ceiling. Scopes that set none share ${SHARED_DAILY_BUDGET.tokens}`,
  ),
  setup: Command.optional().describe('Prepares a workspace, in the sandbox; by default from .sluice.toml'),
  verify: Command.optional().describe('Must pass for work to be done; by default from .sluice.toml'),
  base_branch: Name.optional().describe('The branch that pull requests target; by default the default branch'),
  commit_author: Name.regex(AUTHOR_FORM, 'write it as "Name <address>"')
    .optional()
    .describe('The author of commits, as "Name <address>"; by default the account that Sluice posts as'),
  commit_trailer: z
    .string()
    .trim()
    .max(200)
    .regex(/^(?:[\w-]+: .+)?$/, 'write it as "Key: value" on one line, or leave it empty')
    .default('Assisted-by: {harness} ({model})')
    .describe('The last line of each commit message; empty for none'),
  reviewers: Names.default([]).describe('People asked to review each pull request'),
  triage: z.boolean().default(false).describe('Label untriaged issues first'),
  tags: Names.default([]).describe('Only runners with all of these tags take the jobs'),
  stages: z.partialRecord(Stage, StageSettings).default({}).describe('Settings for one stage'),
});
export type ScopeSettings = z.infer<typeof ScopeSettings>;

/** How a scope works, apart from where. */
export type Settings = Omit<ScopeSettings, 'repos'>;

export const ScopeName = z.string().regex(/^\w[\w.-]{0,63}$/, 'use letters, digits, ".", "_" and "-"');

const CheckedScope = ScopeSettings.refine((scope) => scope.merge === 'never' || scope.workflow === 'gated', {
  path: ['merge'],
  error: 'merge = "auto" needs workflow = "gated"',
}).refine((scope) => scope.ci === 'required' || scope.required_checks.length === 0, {
  path: ['ci'],
  error: 'ci = "none" cannot go with required_checks',
});

export const HostSettings = z.strictObject({
  token_env: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable')
    .optional()
    .describe("The variable that holds this host's token"),
  write_interval: Duration.optional().describe('The pause between writes: 1s on github.com, none elsewhere'),
});
export type HostSettings = z.infer<typeof HostSettings>;

/** The part of sluice.toml that the Worker keeps. */
export const Config = z.strictObject({
  trusted_owners: Names.default([]).describe("Owners whose repositories may be driven; by default the token's own"),
  trusted_users: Names.default([]).describe('People trusted beyond those with write access'),
  hosts: z.record(Name, HostSettings).default({}).describe('Settings per forge host, such as "git.example.com"'),
  prices: Prices.default({}).describe('What each model costs, in place of the built-in prices'),
  scopes: z.record(ScopeName, CheckedScope).default({}).describe('Named sets of repositories with their settings'),
});
export type Config = z.infer<typeof Config>;

/** What `drain` and `run` add to the one scope that they work on. */
export const RunOptions = z.strictObject({
  /** The most issues to start per repository. */
  limit: Count.nullable().default(null),
  /** Ignore another tool's reservation. */
  force: z.boolean().default(false),
  /** Dispatch everything that would run, and write nothing to the forge. Meant for a scratch copy of the ledger. */
  dryRun: z.boolean().default(false),
  /** Work on these issues alone, whatever their lane. `repo` is `owner/name`. */
  only: z
    .array(z.object({ repo: Name, number: Count }))
    .max(1000)
    .nullable()
    .default(null),
});
export type RunOptions = z.infer<typeof RunOptions>;
