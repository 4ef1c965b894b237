ALTER TABLE `days` ADD `shared_usd` real DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `days` ADD `shared_tokens` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `days` ADD `cost_is_estimate` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `days` ADD `cost_is_partial` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `scopes` ADD `successor` text;--> statement-breakpoint
ALTER TABLE `scopes` ADD `prices` text DEFAULT '{}' NOT NULL;--> statement-breakpoint
CREATE INDEX `scopes_successor` ON `scopes` (`successor`) WHERE successor IS NOT NULL;--> statement-breakpoint
-- The defaults were filled into stored settings. A budget that equals its default is taken not to have been set, which
-- errs towards spending less. The next config to be applied says which were.
UPDATE scopes SET settings = json_remove(settings, '$.daily_budget_usd') WHERE settings ->> 'daily_budget_usd' = 100;--> statement-breakpoint
UPDATE scopes SET settings = json_remove(settings, '$.daily_token_budget') WHERE settings ->> 'daily_token_budget' = 50000000;--> statement-breakpoint
UPDATE days SET shared_usd = iif(settings ->> 'daily_budget_usd' IS NULL, usd, 0), shared_tokens = iif(settings ->> 'daily_token_budget' IS NULL, tokens, 0)
FROM scopes WHERE scopes.name = days.scope;--> statement-breakpoint
-- Only the jobs' records knew which dollars were estimates, and which work had none.
CREATE VIEW doubtful_jobs AS SELECT * FROM (
  SELECT scope, issue_id, date(ended_at / 1000, 'unixepoch') AS day, usd > 0 AND record ->> 'costIsEstimate' AS estimate,
    record ->> 'costUsd' IS NULL AND (harness = 'command' OR tokens > 0 OR record ->> 'turns' > 0) AS partial
  FROM jobs WHERE record IS NOT NULL
) WHERE estimate OR partial;--> statement-breakpoint
UPDATE days SET cost_is_estimate = estimate, cost_is_partial = partial
FROM (SELECT scope, day, max(estimate) AS estimate, max(partial) AS partial FROM doubtful_jobs GROUP BY scope, day) doubts
WHERE doubts.scope = days.scope AND doubts.day = days.day;--> statement-breakpoint
UPDATE issues SET workflow = json_set(workflow, '$.costIsEstimate', json(iif(estimate, 'true', 'false')), '$.costIsPartial', json(iif(partial, 'true', 'false')))
FROM (SELECT issue_id, max(estimate) AS estimate, max(partial) AS partial FROM doubtful_jobs GROUP BY issue_id) doubts
WHERE doubts.issue_id = issues.id;--> statement-breakpoint
DROP VIEW doubtful_jobs;
