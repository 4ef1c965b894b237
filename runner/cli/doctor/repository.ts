// What a repository's rights and rules mean for a scope.
import { GATES_STATUS } from '../../../src/protocol/labels.ts';
import type { ScopeSettings } from '../../../src/protocol/settings.ts';
import { counted } from '../../../src/protocol/text.ts';
import type { RepoCheck } from '../../../src/protocol/views.ts';
import type { RunnerSettings } from '../../system/settings.ts';
import { failed, type Finding, ok, warning } from './finding.ts';

/** A token may be unable to ask for its login. */
const accountIn = ({ login }: RepoCheck): string => login || "The token's account";

export function judgeAccess(found: RepoCheck): Finding {
  const { isApp, archived, lacks } = found;
  const login = accountIn(found);
  if (archived) return failed('access', 'It is archived. Unarchive it, or take it out of repos.');
  if (lacks.length === 0) return ok('access', isApp ? `${login} has its permissions` : `${login} has write access`);
  const fix = isApp
    ? "Add that in the App's settings, and accept the change on its installation."
    : 'Give that account write access, and its token the rights to contents, issues, pull requests and statuses.';
  return failed('access', `${login} lacks ${lacks.join(', ')}. ${fix}`);
}

export function judgeRules(found: RepoCheck, scope: ScopeSettings, { sign }: RunnerSettings): Finding[] {
  const { base, branch, checks } = found;
  const name = 'branch rules';
  if (!branch) return [failed(name, `There is no branch ${base}. Push a commit to it, or set base_branch.`)];
  const merges = scope.merge === 'auto';
  const needsCi = merges && scope.ci === 'required';
  const approvals = counted(branch.approvals, 'approval');
  const faults = [
    branch.checks.includes(GATES_STATUS) &&
      scope.workflow !== 'gated' &&
      failed(name, `${base} requires ${GATES_STATUS}, which only the gates set. Set workflow = "gated".`),
    branch.signedCommits && !sign && warning(name, `${base} takes only signed commits. Set sign under [runner].`),
    merges &&
      branch.approvals > 0 &&
      warning(name, `${base} requires ${approvals}, so each merge waits for a person. Name some in reviewers.`),
    checks === null &&
      (merges ? failed : warning)(
        name,
        `${accountIn(found)} cannot read checks. Allow it to read checks and statuses.`,
      ),
    needsCi &&
      checks?.length === 0 &&
      branch.checks.length === 0 &&
      warning(name, `${base} has no checks, and nothing merges without. If it has no CI, set ci = "none" and verify.`),
  ].filter((finding) => finding !== false);
  const needs = [...branch.checks, ...(branch.approvals > 0 ? [approvals] : [])];
  const summary =
    needs.length > 0 ? `${base} requires ${needs.join(', ')}` : `${base} shows no required checks or approvals`;
  return faults.length > 0 ? faults : [ok(name, summary)];
}
