INSERT INTO ledger (id) VALUES (lower(hex(randomblob(8))));
--> statement-breakpoint
CREATE TRIGGER issue_added AFTER INSERT ON issues BEGIN
  INSERT INTO tallies (repo_id, lane, state, open, issues) VALUES (new.repo_id, new.lane, new.state, new.open, 1)
  ON CONFLICT DO UPDATE SET issues = issues + 1;
END;
--> statement-breakpoint
CREATE TRIGGER issue_moved AFTER UPDATE OF lane, state, open ON issues
WHEN (old.lane, old.state, old.open) != (new.lane, new.state, new.open) BEGIN
  UPDATE tallies SET issues = issues - 1
  WHERE repo_id = old.repo_id AND lane = old.lane AND state = old.state AND open = old.open;
  INSERT INTO tallies (repo_id, lane, state, open, issues) VALUES (new.repo_id, new.lane, new.state, new.open, 1)
  ON CONFLICT DO UPDATE SET issues = issues + 1;
END;
--> statement-breakpoint
CREATE TRIGGER blocker_added AFTER INSERT ON issues
WHEN EXISTS (SELECT 1 FROM links INDEXED BY links_target WHERE repo_id = new.repo_id AND target = new.number AND kind != 'closes') BEGIN
  UPDATE issues SET unblocks = (
    SELECT count(DISTINCT source) FROM links INDEXED BY links_target WHERE repo_id = new.repo_id AND target = new.number AND kind != 'closes'
  ) WHERE id = new.id;
  UPDATE issues SET dirty = dirty + 1 WHERE repo_id = new.repo_id AND state IN ('queued', 'waiting') AND number IN (
    SELECT source FROM links INDEXED BY links_target WHERE repo_id = new.repo_id AND target = new.number
  );
END;
--> statement-breakpoint
CREATE TRIGGER blocker_opened_or_closed AFTER UPDATE OF open ON issues WHEN old.open != new.open BEGIN
  UPDATE issues SET dirty = dirty + 1 WHERE repo_id = new.repo_id AND state IN ('queued', 'waiting') AND number IN (
    SELECT source FROM links INDEXED BY links_target WHERE repo_id = new.repo_id AND target = new.number
  );
END;
--> statement-breakpoint
CREATE TRIGGER link_added AFTER INSERT ON links BEGIN
  UPDATE issues SET
    unblocks = (SELECT count(DISTINCT source) FROM links INDEXED BY links_target WHERE repo_id = new.repo_id AND target = new.target AND kind != 'closes'),
    dirty = dirty + (new.kind = 'closes' AND version > 0)
  WHERE repo_id = new.repo_id AND number = new.target;
END;
--> statement-breakpoint
CREATE TRIGGER link_removed AFTER DELETE ON links BEGIN
  UPDATE issues SET
    unblocks = (SELECT count(DISTINCT source) FROM links INDEXED BY links_target WHERE repo_id = old.repo_id AND target = old.target AND kind != 'closes'),
    dirty = dirty + (old.kind = 'closes' AND version > 0)
  WHERE repo_id = old.repo_id AND number = old.target;
END;
