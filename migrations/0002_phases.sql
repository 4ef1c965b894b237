-- Turns each issue's flat `flow` into a workflow state with an explicit phase, gives issues a project, and links them
-- by id. It uses iif and not CASE, whose END can end a statement early in wrangler's splitter.
DROP TRIGGER issue_added;
--> statement-breakpoint
DROP TRIGGER issue_moved;
--> statement-breakpoint
DROP TRIGGER blocker_added;
--> statement-breakpoint
DROP TRIGGER blocker_opened_or_closed;
--> statement-breakpoint
DROP TRIGGER link_added;
--> statement-breakpoint
DROP TRIGGER link_removed;
--> statement-breakpoint
CREATE TABLE `projects` (
	`id` integer PRIMARY KEY NOT NULL,
	`origin` text NOT NULL,
	`external_id` text NOT NULL,
	`key_prefix` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `projects_identity` ON `projects` (`origin`,`external_id`);
--> statement-breakpoint
INSERT INTO projects (id, origin, external_id, key_prefix) SELECT id, origin, forge_id, owner || '/' || name || '#' FROM repos;
--> statement-breakpoint
ALTER TABLE repos ADD project_id integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
UPDATE repos SET project_id = id;
--> statement-breakpoint
ALTER TABLE scopes RENAME COLUMN attended TO foreground;
--> statement-breakpoint
ALTER TABLE runners RENAME COLUMN advert TO info;
--> statement-breakpoint
ALTER TABLE events ADD plain_reason text;
--> statement-breakpoint
CREATE TABLE `seen_issue_numbers` (
	`project_id` integer NOT NULL,
	`numbers` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `seen_issue_numbers_project` ON `seen_issue_numbers` (`project_id`);
--> statement-breakpoint
INSERT INTO seen_issue_numbers SELECT repo_id, numbers FROM sightings;
--> statement-breakpoint
DROP TABLE sightings;
--> statement-breakpoint
ALTER TABLE jobs RENAME COLUMN brief TO prompt_context;
--> statement-breakpoint
ALTER TABLE jobs RENAME COLUMN rationed TO capped_by_daily_budget;
--> statement-breakpoint
ALTER TABLE jobs ADD kind text DEFAULT 'stage' NOT NULL;
--> statement-breakpoint
UPDATE jobs SET kind = iif(issue_id IS NULL, 'triage', 'publish')
WHERE issue_id IS NULL OR spec ->> 'approvedHead' IS NOT NULL
  OR (ended_at IS NULL AND NOT cancelled AND (SELECT flow ->> '$.held.approved' FROM issues WHERE id = issue_id));
--> statement-breakpoint
UPDATE jobs SET spec = json_set(spec, '$.kind', kind, '$.key', (spec ->> '$.repo.name') || '#' || (spec ->> 'issue'))
WHERE spec IS NOT NULL AND ended_at IS NULL;
--> statement-breakpoint
UPDATE jobs SET result = 'cancelled' WHERE cancelled AND result = 'unavailable';
--> statement-breakpoint
UPDATE outbox SET write = json_object('kind', 'pull-comment', 'pull', write ->> 'on', 'body', write ->> 'body')
WHERE write ->> 'kind' = 'comment' AND write ->> 'on' != (SELECT number FROM issues WHERE id = issue_id);
--> statement-breakpoint
ALTER TABLE issues RENAME TO old_issues;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_reviews text;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_guidance text;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_task text;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_reason text;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_phase text;
--> statement-breakpoint
ALTER TABLE old_issues ADD new_change text;
--> statement-breakpoint
-- A review counted as answered once it was seen. The last few may only have been in line for a fix.
UPDATE old_issues SET new_reviews = (
  SELECT json_group_array(review.value) FROM json_each(flow, '$.answeredReviews') review
  WHERE review.key >= json_array_length(flow, '$.answeredReviews') - (SELECT count(*) FROM json_each(flow, '$.feedback')
    WHERE value ->> 'source' = 'reviewer' AND value ->> 'text' NOT LIKE 'A maintainer asked for another pass%')
) WHERE version > 0;
--> statement-breakpoint
-- Guidance is the task's, unless no job has been given it yet. A cancel or a finished pull request has ended it.
UPDATE old_issues SET new_guidance = iif(reason LIKE 'Cancelled by a maintainer%' OR flow ->> 'stage' = 'merge', 'dropped',
  iif(flow ->> 'stage' IS NULL OR flow ->> 'opening' IS NOT NULL OR (flow ->> 'job' = 'running' AND flow ->> 'guidance' IS NOT
    (SELECT prompt_context ->> 'guidance' FROM jobs WHERE issue_id = old_issues.id AND ended_at IS NULL)), 'pending', 'given')
) WHERE version > 0;
--> statement-breakpoint
UPDATE old_issues SET new_task = iif(flow ->> 'opening' IS NOT NULL,
  json_object('kind', 'open-pull', 'stage', flow ->> 'stage', 'description', flow ->> 'opening'),
  json_object(
    'kind', 'agent', 'stage', flow ->> 'stage', 'tried', flow -> 'tried', 'outages', flow -> '$.counters.outages',
    'goal', flow -> 'goal', 'kept', flow -> 'held', 'feedback', flow -> 'feedback', 'reviewIds', json(new_reviews),
    'stopped', json(iif(flow ->> 'job' = 'ending' AND NOT flow ->> 'dropsGoal', 'true', 'false')),
    'guidance', iif(new_guidance = 'given', flow ->> 'guidance', NULL)
  )
) WHERE version > 0 AND flow ->> 'stage' != 'merge';
--> statement-breakpoint
-- Reasons were sentences. Those that the code acts on get their code, and the others keep their words.
UPDATE old_issues SET new_reason = coalesce(
  iif(flow ->> '$.held.approved' = 0 AND state = 'blocked', json_object('code', 'protected-paths',
    'head', flow ->> '$.held.result.change.head', 'paths', flow -> '$.held.result.change.protectedPaths',
    'detail', flow ->> '$.held.result.detail'), NULL),
  iif(flow ->> 'needsApproval' AND state = 'surfaced', json_object('code', 'needs-approval', 'why',
    iif(reason LIKE '%a comment was edited%', 'comment-edited', iif(reason LIKE '%its text may have%', 'text-changed', 'stranger'))), NULL),
  iif(reason LIKE 'Outage (budget)%' AND NOT flow ->> 'settled', json_object('code', 'daily-budget'), NULL),
  iif(reason LIKE 'Outage (%' AND NOT flow ->> 'settled', json_object('code', 'outage',
    'cause', substr(reason, 9, instr(reason, ')') - 9), 'until', flow -> 'resumeAt',
    'detail', substr(reason, instr(reason, 'Z. ') + 3)), NULL),
  iif(flow ->> 'settled' AND reason LIKE '% Next: sluice retry %', json_object('code', 'recorded-parking',
    'text', substr(reason, 1, instr(reason, ' Next: sluice retry ') - 1)), NULL),
  json_object('code', 'recorded', 'text', reason)
) WHERE version > 0;
--> statement-breakpoint
UPDATE old_issues SET new_phase = coalesce(
  iif(state = 'done' AND flow ->> '$.pull.state' = 'open', json_object('name', 'ready', 'reason', json(new_reason),
    'since', coalesce(flow ->> '$.watch.since', changed_at), 'pollAt', flow -> 'pollAt', 'keepsDrainAlive', flow -> 'patient'), NULL),
  iif(state = 'done' AND reason NOT LIKE 'An earlier outcome stands%', json_object('name', 'done', 'reason', json(new_reason),
    'at', changed_at, 'closing', json(iif(flow ->> '$.pull.state' IS NOT 'merged', 'true', 'false'))), NULL),
  iif(state = 'skipped', json_object('name', 'closed', 'parked', json_object('name', 'parked', 'state', 'blocked',
    'reason', json_object('code', 'pull-closed', 'pull', flow -> '$.pull.number'))), NULL),
  json_object('name', 'parked', 'task', json(new_task), 'state', state, 'reason', json(new_reason), 'label',
    json(iif(flow ->> 'parkedBy' IS NULL, NULL, json_object('name', flow ->> '$.parkedBy.label', 'written', flow -> '$.parkedBy.written'))))
) WHERE version > 0 AND flow ->> 'settled';
--> statement-breakpoint
UPDATE old_issues SET new_phase = coalesce(
  iif(flow ->> 'job' IN ('admitted', 'running'), json_object('name', flow ->> 'job', 'task', json(new_task), 'reason', json(new_reason)), NULL),
  iif(state = 'dispatched', json_object('name', 'opening', 'task', json(new_task)), NULL),
  iif(state = 'queued', json_object('name', 'queued', 'task', json(new_task), 'reason', json(new_reason)), NULL),
  iif(new_reason ->> 'code' = 'outage', json_object('name', 'backoff', 'task', json(new_task), 'reason', json(new_reason),
    'until', flow -> 'resumeAt', 'keepsDrainAlive', flow -> 'patient'), NULL),
  iif(flow ->> 'stage' = 'merge' AND state = 'waiting' AND flow ->> 'pollAt' IS NOT NULL, json_object(
    'name', iif(flow ->> '$.watch.merging', 'merging', 'merge-gate'), 'reason', json(new_reason),
    'watch', json_object('since', flow -> '$.watch.since', 'green', flow -> '$.watch.green', 'refusals', flow -> '$.watch.mergeRefusals'),
    'pollAt', flow -> 'pollAt', 'keepsDrainAlive', flow -> 'patient'), NULL),
  json_object('name', 'held', 'task', json(new_task), 'state', state, 'reason', json(new_reason), 'until', flow -> 'resumeAt')
) WHERE version > 0 AND NOT flow ->> 'settled';
--> statement-breakpoint
UPDATE old_issues SET new_change = json_object(
  'generation', flow -> 'generation', 'plan', flow -> 'plan', 'branch', flow -> 'branch',
  'forkedFrom', flow -> 'forkedFrom', 'outcome', flow -> 'lastWord',
  'head', json(iif(flow ->> 'head' IS NULL, NULL, json_object(
    'sha', flow ->> 'head', 'since', coalesce(flow ->> '$.watch.since', changed_at), 'replaced', flow ->> '$.watch.replaced',
    'ci', flow ->> '$.watch.ci', 'conflictSince', flow ->> '$.watch.conflictSince',
    'verified', json(iif(flow ->> 'verifiedHead' = flow ->> 'head', 'true', 'false')),
    'announced', json(iif(new_phase ->> 'name' IN ('ready', 'merge-gate', 'merging'), 'true', 'false')),
    'mergeRequested', json(iif(flow ->> '$.watch.merging', 'true', 'false'))))),
  'pull', json(iif(flow ->> 'pull' IS NULL, NULL, json_set(flow -> 'pull',
    '$.expectsChecks', json(iif(flow ->> 'expectsChecks', 'true', 'false')), '$.lastCommentId', flow ->> 'heard',
    '$.answeredReviews', json((SELECT json_group_array(value) FROM json_each(flow, '$.answeredReviews')
      WHERE value NOT IN (SELECT value FROM json_each(new_reviews))))))),
  'verdicts', json((SELECT json_group_array(json_set(gate.value, '$.objections', coalesce((
    SELECT item.value ->> 'text' FROM json_each(flow, '$.feedback') item WHERE item.value ->> 'source' = gate.value ->> 'gate'
  ), gate.value ->> 'note'))) FROM json_each(flow, '$.gates') gate))
) WHERE version > 0;
--> statement-breakpoint
CREATE TABLE `issues` (
	`id` integer PRIMARY KEY NOT NULL,
	`project_id` integer NOT NULL,
	`number` integer NOT NULL,
	`repo_id` integer NOT NULL,
	`fingerprint` text DEFAULT '' NOT NULL,
	`open` integer DEFAULT false NOT NULL,
	`title` text DEFAULT '' NOT NULL,
	`url` text DEFAULT '' NOT NULL,
	`labels` text DEFAULT '[]' NOT NULL,
	`comments` integer DEFAULT 0 NOT NULL,
	`digest` text DEFAULT '' NOT NULL,
	`text_seen_at` integer DEFAULT 0 NOT NULL,
	`created_at` integer DEFAULT 0 NOT NULL,
	`updated_at` integer DEFAULT 0 NOT NULL,
	`lane` text DEFAULT 'untriaged' NOT NULL,
	`tier` text,
	`skip_reason` text,
	`excerpt` text,
	`score` integer DEFAULT -1 NOT NULL,
	`unblocks` integer DEFAULT 0 NOT NULL,
	`dirty` integer DEFAULT 0 NOT NULL,
	`stale` integer DEFAULT false NOT NULL,
	`reservation_comment` integer,
	`write_results` text DEFAULT '[]' NOT NULL,
	`version` integer DEFAULT 0 NOT NULL,
	`workflow` text,
	`changed_at` integer,
	`workflow_state` text,
	`stage` text,
	`has_job` integer DEFAULT false NOT NULL,
	`begun` integer DEFAULT false NOT NULL,
	`in_outage` integer DEFAULT false NOT NULL,
	`needs_approval` integer DEFAULT false NOT NULL,
	`keeps_drain_alive` integer DEFAULT false NOT NULL,
	`takes_pull_slot` integer DEFAULT false NOT NULL,
	`open_pull` integer,
	`head` text,
	`admitted_at` integer,
	`wake_at` integer,
	`state` text GENERATED ALWAYS AS (coalesce(workflow_state, iif(NOT open, 'skipped', iif(skip_reason IS NULL, 'queued', iif(lane = 'interactive', 'surfaced', 'skipped'))))) VIRTUAL NOT NULL,
	`urgency` integer GENERATED ALWAYS AS (iif(begun, 0, 10) + coalesce(cast(substr(tier, 2) AS integer), 5)) VIRTUAL NOT NULL,
	`due_at` integer GENERATED ALWAYS AS (iif(dirty > 0, 0, wake_at)) VIRTUAL,
	`leased_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`trouble` text
);
--> statement-breakpoint
-- Two kinds of issue are reconciled once: parked ones that are closed, and finished ones that are open.
INSERT INTO issues (
  id, project_id, number, repo_id, fingerprint, open, title, url, labels, comments, digest, text_seen_at, created_at, updated_at,
  lane, tier, skip_reason, excerpt, score, unblocks, dirty, stale, reservation_comment, version, changed_at,
  workflow_state, stage, has_job, begun, in_outage, needs_approval, keeps_drain_alive, takes_pull_slot, open_pull, head,
  admitted_at, wake_at, leased_at, not_before, failures, trouble, workflow
) SELECT
  id, repo_id, number, repo_id, fingerprint, open, title, url, labels, comments, digest, sighted_at, created_at, updated_at,
  lane, tier, iif(aside IS NULL, NULL, json_object('code', 'recorded', 'text', aside)), excerpt, score, unblocks,
  dirty + coalesce(iif(open, new_phase ->> 'name' IN ('done', 'closed'), new_phase ->> 'name' = 'parked'), 0), stale, reservation_comment, version, changed_at,
  iif(version > 0, state, NULL), flow ->> 'stage', has_job, begun, coalesce(flow ->> '$.counters.outages' > 0, 0),
  coalesce(new_reason ->> 'code' IN ('needs-approval', 'protected-paths'), 0), moving, takes_pull_slot,
  iif(flow ->> '$.pull.state' = 'open', flow ->> '$.pull.number', NULL), flow ->> 'head',
  admitted_at, wake_at, leased_at, not_before, failures, trouble,
  iif(version = 0, NULL, json_object(
    'phase', json(new_phase), 'change', json(new_change), 'totalUsd', flow -> 'totalUsd', 'admittedAt', flow -> 'admittedAt',
    'title', flow ->> 'title', 'named', flow -> 'named', 'retried', flow -> 'retried', 'approval', flow -> 'approval',
    'lastCommentId', flow -> 'heard', 'guidance', iif(new_guidance = 'pending', flow ->> 'guidance', NULL),
    'stoppingJob', json(iif(flow ->> 'job' = 'ending', 'true', 'false')),
    'counted', json(iif(state = 'done' OR EXISTS (SELECT 1 FROM events WHERE issue_id = old_issues.id AND events.state = 'done'), 'true', 'false')),
    'reservation', json(iif(flow ->> 'reservation' IS NULL, NULL, json_object('at', flow -> '$.reservation.at',
      'active', flow -> '$.reservation.held', 'runner', flow ->> '$.reservation.runner'))),
    -- Feedback was counted when it was seen. Now a fix is counted once it has been pushed.
    'counters', json_object('jobs', flow -> '$.counters.jobs', 'lostRunners', flow -> '$.counters.lost',
      'rejections', flow -> '$.counters.rejections', 'usd', flow -> '$.counters.usd',
      'ciFixes', max(0, (flow ->> '$.counters.redCi') - (SELECT count(*) FROM json_each(flow, '$.feedback') WHERE value ->> 'source' = 'ci')),
      'conflictFixes', max(0, (flow ->> '$.counters.conflicts') - (SELECT count(*) FROM json_each(flow, '$.feedback') WHERE value ->> 'source' = 'conflict')),
      'reviewFixes', max(0, (flow ->> '$.counters.changeRequests') - (new_reviews != '[]')))
  ))
FROM old_issues;
--> statement-breakpoint
DROP TABLE old_issues;
--> statement-breakpoint
CREATE UNIQUE INDEX `issues_identity` ON `issues` (`project_id`,`number`);
--> statement-breakpoint
CREATE INDEX `issues_by_lane` ON `issues` (`repo_id`,`lane`,`urgency`,score desc,unblocks desc,`created_at`,`number`) WHERE open = 1;
--> statement-breakpoint
CREATE INDEX `issues_by_state` ON `issues` (`repo_id`,`state`,`urgency`,score desc,unblocks desc,`created_at`,`number`) WHERE open = 1;
--> statement-breakpoint
CREATE INDEX `issues_due` ON `issues` (`due_at`) WHERE due_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `issues_keeping_drain_alive` ON `issues` (`repo_id`) WHERE keeps_drain_alive = 1;
--> statement-breakpoint
CREATE INDEX `issues_with_pull` ON `issues` (`repo_id`) WHERE takes_pull_slot = 1;
--> statement-breakpoint
CREATE INDEX `issues_admitted` ON `issues` (`repo_id`,`admitted_at`) WHERE admitted_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `issues_recent` ON `issues` (`changed_at`) WHERE changed_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `issues_recent_by_state` ON `issues` (`state`,`changed_at`) WHERE changed_at IS NOT NULL;
--> statement-breakpoint
CREATE INDEX `issues_untriaged` ON `issues` (`repo_id`) WHERE excerpt IS NOT NULL;
--> statement-breakpoint
ALTER TABLE links RENAME TO old_links;
--> statement-breakpoint
DROP INDEX links_target;
--> statement-breakpoint
CREATE TABLE `links` (
	`source` integer NOT NULL,
	`kind` text NOT NULL,
	`target` integer NOT NULL,
	PRIMARY KEY(`source`, `kind`, `target`)
);
--> statement-breakpoint
CREATE INDEX `links_target` ON `links` (`target`);
--> statement-breakpoint
CREATE TABLE `closing_pulls` (
	`repo_id` integer NOT NULL,
	`pull` integer NOT NULL,
	`issue_id` integer NOT NULL,
	PRIMARY KEY(`repo_id`, `pull`, `issue_id`)
);
--> statement-breakpoint
CREATE INDEX `closing_pulls_issue` ON `closing_pulls` (`issue_id`);
--> statement-breakpoint
INSERT OR IGNORE INTO issues (project_id, repo_id, number) SELECT repo_id, repo_id, target FROM old_links;
--> statement-breakpoint
INSERT INTO links (source, kind, target) SELECT source.id, old_links.kind, target.id FROM old_links
  JOIN issues source ON source.project_id = old_links.repo_id AND source.number = old_links.source
  JOIN issues target ON target.project_id = old_links.repo_id AND target.number = old_links.target
WHERE old_links.kind != 'closes' AND source.open;
--> statement-breakpoint
INSERT INTO closing_pulls (repo_id, pull, issue_id) SELECT old_links.repo_id, old_links.source, target.id FROM old_links
  JOIN issues target ON target.project_id = old_links.repo_id AND target.number = old_links.target
WHERE old_links.kind = 'closes';
--> statement-breakpoint
DROP TABLE old_links;
--> statement-breakpoint
UPDATE issues SET unblocks = (SELECT count(DISTINCT source) FROM links WHERE target = issues.id) WHERE id IN (SELECT target FROM links);
--> statement-breakpoint
-- An issue that waits for a blocker is reconciled once, in case it is in a cycle.
UPDATE issues SET dirty = dirty + 1 WHERE state = 'waiting' AND unblocks > 0;
--> statement-breakpoint
DELETE FROM tallies;
--> statement-breakpoint
INSERT INTO tallies (repo_id, lane, state, open, issues) SELECT repo_id, lane, state, open, count(*) FROM issues GROUP BY 1, 2, 3, 4;
--> statement-breakpoint
CREATE TRIGGER issue_added AFTER INSERT ON issues BEGIN
  INSERT INTO tallies (repo_id, lane, state, open, issues) VALUES (new.repo_id, new.lane, new.state, new.open, 1)
  ON CONFLICT DO UPDATE SET issues = issues + 1;
END;
--> statement-breakpoint
CREATE TRIGGER issue_moved AFTER UPDATE OF repo_id, lane, open, skip_reason, workflow_state ON issues
WHEN (old.repo_id, old.lane, old.state, old.open) != (new.repo_id, new.lane, new.state, new.open) BEGIN
  UPDATE tallies SET issues = issues - 1
  WHERE repo_id = old.repo_id AND lane = old.lane AND state = old.state AND open = old.open;
  INSERT INTO tallies (repo_id, lane, state, open, issues) VALUES (new.repo_id, new.lane, new.state, new.open, 1)
  ON CONFLICT DO UPDATE SET issues = issues + 1;
END;
--> statement-breakpoint
CREATE TRIGGER issue_opened_or_closed AFTER UPDATE OF open ON issues WHEN old.open != new.open BEGIN
  UPDATE issues SET dirty = dirty + 1
  WHERE id IN (SELECT source FROM links WHERE target = new.id) AND state IN ('queued', 'waiting');
  DELETE FROM links WHERE source = new.id AND NOT new.open;
END;
--> statement-breakpoint
CREATE TRIGGER link_added AFTER INSERT ON links BEGIN
  UPDATE issues SET unblocks = (SELECT count(DISTINCT source) FROM links WHERE target = new.target) WHERE id = new.target;
  UPDATE issues SET dirty = dirty + 1 WHERE id = new.target AND state = 'waiting';
END;
--> statement-breakpoint
CREATE TRIGGER closing_pull_added AFTER INSERT ON closing_pulls BEGIN
  UPDATE issues SET dirty = dirty + 1 WHERE id = new.issue_id AND version > 0;
END;
--> statement-breakpoint
CREATE TRIGGER link_removed AFTER DELETE ON links BEGIN
  UPDATE issues SET unblocks = (SELECT count(DISTINCT source) FROM links WHERE target = old.target) WHERE id = old.target;
  UPDATE issues SET dirty = dirty + 1 WHERE id = old.target AND state = 'waiting';
END;
--> statement-breakpoint
CREATE TRIGGER closing_pull_removed AFTER DELETE ON closing_pulls BEGIN
  UPDATE issues SET dirty = dirty + 1 WHERE id = old.issue_id AND version > 0;
END;
