CREATE TABLE `days` (
	`scope` text NOT NULL,
	`day` text NOT NULL,
	`usd` real DEFAULT 0 NOT NULL,
	`tokens` integer DEFAULT 0 NOT NULL,
	`done` integer DEFAULT 0 NOT NULL,
	`backlog` integer DEFAULT 0 NOT NULL,
	`budget_hit` integer DEFAULT false NOT NULL,
	PRIMARY KEY(`scope`, `day`)
);
--> statement-breakpoint
CREATE TABLE `events` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`issue_id` integer NOT NULL,
	`version` integer NOT NULL,
	`at` integer NOT NULL,
	`run_id` text NOT NULL,
	`kind` text NOT NULL,
	`notable` integer DEFAULT false NOT NULL,
	`state` text NOT NULL,
	`stage` text,
	`decision` text,
	`reason` text NOT NULL,
	`harness` text,
	`model` text,
	`pr` integer,
	`pr_url` text,
	`ci` text,
	`duration_ms` integer
);
--> statement-breakpoint
CREATE UNIQUE INDEX `events_version` ON `events` (`issue_id`,`version`);--> statement-breakpoint
CREATE TABLE `hosts` (
	`origin` text PRIMARY KEY NOT NULL,
	`active` integer DEFAULT false NOT NULL,
	`forge` text NOT NULL,
	`token_variable` text NOT NULL,
	`fingerprint` text NOT NULL,
	`login` text NOT NULL,
	`paused_until` integer DEFAULT 0 NOT NULL,
	`write_interval_ms` integer DEFAULT 0 NOT NULL,
	`next_write_at` integer DEFAULT 0 NOT NULL,
	`writes_restored_at` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE `issues` (
	`id` integer PRIMARY KEY NOT NULL,
	`repo_id` integer NOT NULL,
	`number` integer NOT NULL,
	`fingerprint` text NOT NULL,
	`open` integer DEFAULT false NOT NULL,
	`title` text NOT NULL,
	`url` text NOT NULL,
	`labels` text NOT NULL,
	`comments` integer DEFAULT 0 NOT NULL,
	`digest` text NOT NULL,
	`sighted_at` integer DEFAULT 0 NOT NULL,
	`created_at` integer DEFAULT 0 NOT NULL,
	`updated_at` integer DEFAULT 0 NOT NULL,
	`lane` text NOT NULL,
	`tier` text,
	`aside` text,
	`excerpt` text,
	`score` integer DEFAULT -1 NOT NULL,
	`unblocks` integer DEFAULT 0 NOT NULL,
	`dirty` integer DEFAULT 0 NOT NULL,
	`stale` integer DEFAULT false NOT NULL,
	`version` integer DEFAULT 0 NOT NULL,
	`flow` text DEFAULT '{}' NOT NULL,
	`state` text NOT NULL,
	`reason` text NOT NULL,
	`changed_at` integer,
	`reservation_comment` integer,
	`has_job` integer DEFAULT false NOT NULL,
	`begun` integer DEFAULT false NOT NULL,
	`moving` integer DEFAULT false NOT NULL,
	`takes_pull_slot` integer DEFAULT false NOT NULL,
	`admitted_at` integer,
	`wake_at` integer,
	`urgency` integer GENERATED ALWAYS AS (iif(begun, 0, 10) + coalesce(cast(substr(tier, 2) AS integer), 5)) VIRTUAL NOT NULL,
	`due_at` integer GENERATED ALWAYS AS (iif(dirty > 0, 0, wake_at)) VIRTUAL,
	`leased_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`trouble` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `issues_identity` ON `issues` (`repo_id`,`number`);--> statement-breakpoint
CREATE INDEX `issues_by_lane` ON `issues` (`repo_id`,`lane`,`urgency`,score desc,unblocks desc,`created_at`,`number`) WHERE open = 1;--> statement-breakpoint
CREATE INDEX `issues_by_state` ON `issues` (`repo_id`,`state`,`urgency`,score desc,unblocks desc,`created_at`,`number`) WHERE open = 1;--> statement-breakpoint
CREATE INDEX `issues_due` ON `issues` (`due_at`) WHERE due_at IS NOT NULL;--> statement-breakpoint
CREATE INDEX `issues_moving` ON `issues` (`repo_id`) WHERE moving = 1;--> statement-breakpoint
CREATE INDEX `issues_with_pull` ON `issues` (`repo_id`) WHERE takes_pull_slot = 1;--> statement-breakpoint
CREATE INDEX `issues_admitted` ON `issues` (`repo_id`,`admitted_at`) WHERE admitted_at IS NOT NULL;--> statement-breakpoint
CREATE INDEX `issues_recent` ON `issues` (`changed_at`) WHERE changed_at IS NOT NULL;--> statement-breakpoint
CREATE INDEX `issues_recent_by_state` ON `issues` (`state`,`changed_at`) WHERE changed_at IS NOT NULL;--> statement-breakpoint
CREATE INDEX `issues_untriaged` ON `issues` (`repo_id`) WHERE excerpt IS NOT NULL;--> statement-breakpoint
CREATE TABLE `jobs` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`scope` text NOT NULL,
	`repo_id` integer NOT NULL,
	`issue_id` integer,
	`stage` text NOT NULL,
	`harness` text NOT NULL,
	`urgency` integer DEFAULT 0 NOT NULL,
	`stage_cap` integer DEFAULT 0 NOT NULL,
	`state` text NOT NULL,
	`recalled` integer DEFAULT false NOT NULL,
	`cancelled` integer DEFAULT false NOT NULL,
	`spec` text,
	`brief` text,
	`preferred_runner` text,
	`token` text,
	`runner_id` text,
	`runner_name` text,
	`leased_until` integer DEFAULT 0 NOT NULL,
	`ahead` integer DEFAULT false NOT NULL,
	`asked_at` integer DEFAULT 0 NOT NULL,
	`budget_usd` real DEFAULT 0 NOT NULL,
	`token_budget` integer DEFAULT 0 NOT NULL,
	`rationed` integer DEFAULT false NOT NULL,
	`usd` real DEFAULT 0 NOT NULL,
	`tokens` integer DEFAULT 0 NOT NULL,
	`goal` text,
	`logged` integer DEFAULT 0 NOT NULL,
	`result` text,
	`record` text,
	`started_at` integer,
	`ended_at` integer
);
--> statement-breakpoint
CREATE UNIQUE INDEX `jobs_one_per_issue` ON `jobs` (`issue_id`) WHERE ended_at IS NULL;--> statement-breakpoint
CREATE UNIQUE INDEX `jobs_one_triage` ON `jobs` (`repo_id`) WHERE ended_at IS NULL AND issue_id IS NULL;--> statement-breakpoint
CREATE INDEX `jobs_live` ON `jobs` (`state`,`urgency`) WHERE ended_at IS NULL;--> statement-breakpoint
CREATE INDEX `jobs_history` ON `jobs` (`issue_id`,`id`);--> statement-breakpoint
CREATE TABLE `ledger` (
	`id` text PRIMARY KEY NOT NULL,
	`alive_at` integer DEFAULT 0 NOT NULL,
	`up_since` integer DEFAULT 0 NOT NULL,
	`pruned_at` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE `links` (
	`repo_id` integer NOT NULL,
	`source` integer NOT NULL,
	`kind` text NOT NULL,
	`target` integer NOT NULL,
	PRIMARY KEY(`repo_id`, `source`, `kind`, `target`)
);
--> statement-breakpoint
CREATE INDEX `links_target` ON `links` (`repo_id`,`target`);--> statement-breakpoint
CREATE TABLE `logs` (
	`position` integer PRIMARY KEY NOT NULL,
	`text` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `outbox` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`issue_id` integer NOT NULL,
	`marker` text NOT NULL,
	`write` text NOT NULL,
	`tries` integer DEFAULT 0 NOT NULL,
	`leased_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`trouble` text
);
--> statement-breakpoint
CREATE INDEX `outbox_issue` ON `outbox` (`issue_id`);--> statement-breakpoint
CREATE TABLE `people` (
	`repo_id` integer NOT NULL,
	`login` text NOT NULL,
	`can_write` integer DEFAULT false NOT NULL,
	`checked_at` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`repo_id`, `login`)
);
--> statement-breakpoint
CREATE TABLE `repos` (
	`id` integer PRIMARY KEY NOT NULL,
	`origin` text NOT NULL,
	`forge_id` integer NOT NULL,
	`scope` text NOT NULL,
	`source_id` integer NOT NULL,
	`listed` integer DEFAULT false NOT NULL,
	`resolved_at` integer DEFAULT 0 NOT NULL,
	`owner` text NOT NULL,
	`name` text NOT NULL,
	`default_branch` text NOT NULL,
	`clone_url` text NOT NULL,
	`read` integer DEFAULT false NOT NULL,
	`since` integer,
	`etag` text,
	`pass` text,
	`selection` text DEFAULT '' NOT NULL,
	`rescan_at` integer DEFAULT 0 NOT NULL,
	`served_at` integer DEFAULT 0 NOT NULL,
	`failed_in_row` integer DEFAULT 0 NOT NULL,
	`triage_at` integer DEFAULT 0 NOT NULL,
	`triage_trouble` text,
	`leased_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`trouble` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `repos_identity` ON `repos` (`origin`,`forge_id`);--> statement-breakpoint
CREATE INDEX `repos_scope` ON `repos` (`scope`);--> statement-breakpoint
CREATE INDEX `repos_unfinished` ON `repos` (`scope`) WHERE read = 0 OR pass IS NOT NULL OR failures > 0;--> statement-breakpoint
CREATE TABLE `runners` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`advert` text NOT NULL,
	`seen_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `scopes` (
	`name` text PRIMARY KEY NOT NULL,
	`active` integer DEFAULT false NOT NULL,
	`stopped` integer DEFAULT false NOT NULL,
	`settings` text NOT NULL,
	`max_parallel` integer DEFAULT 0 NOT NULL,
	`every_ms` integer DEFAULT 0 NOT NULL,
	`trusted_owners` text NOT NULL,
	`trusted_users` text NOT NULL,
	`applied_at` integer DEFAULT 0 NOT NULL,
	`attended` integer DEFAULT false NOT NULL,
	`start_limit` integer,
	`force` integer DEFAULT false NOT NULL,
	`dry_run` integer DEFAULT false NOT NULL,
	`only` text,
	`run_id` text NOT NULL,
	`run_started_at` integer DEFAULT 0 NOT NULL,
	`run_completed_at` integer,
	`cycle` integer DEFAULT 0 NOT NULL,
	`polled_through` integer,
	`refresh_at` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE `sightings` (
	`repo_id` integer NOT NULL,
	`numbers` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `sightings_repo` ON `sightings` (`repo_id`);--> statement-breakpoint
CREATE TABLE `sources` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`scope` text NOT NULL,
	`origin` text NOT NULL,
	`owner` text NOT NULL,
	`name` text NOT NULL,
	`page` text,
	`pass_started_at` integer DEFAULT 0 NOT NULL,
	`due_at` integer DEFAULT 0 NOT NULL,
	`leased_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`trouble` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `sources_address` ON `sources` (`scope`,`origin`,`owner`,`name`);--> statement-breakpoint
CREATE INDEX `sources_due` ON `sources` (`due_at`);--> statement-breakpoint
CREATE TABLE `tallies` (
	`repo_id` integer NOT NULL,
	`lane` text NOT NULL,
	`state` text NOT NULL,
	`open` integer DEFAULT false NOT NULL,
	`issues` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`repo_id`, `lane`, `state`, `open`)
);
--> statement-breakpoint
CREATE TABLE `tokens` (
	`name` text PRIMARY KEY NOT NULL,
	`hash` text NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `tokens_hash_unique` ON `tokens` (`hash`);