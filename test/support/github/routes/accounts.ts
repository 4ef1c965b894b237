// Accounts, their repositories and webhooks, and the GitHub App.
import { randomUUID } from 'node:crypto';
import { HOUR } from '../../../../src/protocol/duration.ts';
import { sameName } from '../../../../src/protocol/text.ts';
import { PEOPLE } from '../../forge.ts';
import { canSee, roleOf } from '../access.ts';
import { headOf } from '../git.ts';
import { shaped } from '../openapi/description.ts';
import * as render from '../render.ts';
import { Denial, found, invalid, type Hook, type Hub, type Permissions } from '../state.ts';
import { listed, ok, paged, type Call, type Routes } from './route.ts';

const visible = ({ hub, caller }: Call) => [...hub.repos.values()].filter((repo) => canSee(caller, repo));

function personOnly({ caller }: Call) {
  if (caller.grant) throw new Denial(403, 'Resource not accessible by integration');
  return caller.login;
}

function ownRepos(call: Call) {
  const login = personOnly(call);
  const affiliated = visible(call).filter((repo) => roleOf(repo, login) !== 'read');
  return listed(call, affiliated, (repo) => render.repository(call.hub, repo));
}

function organisationRepos(call: Call) {
  const org = found([...call.hub.organisations].find((name) => sameName(name, call.params.org!)));
  const repos = visible(call).filter(({ owner }) => owner === org);
  return listed(call, repos, (repo) => render.repository(call.hub, repo, 'minimal-repository'));
}

function installedRepos(call: Call) {
  if (!call.caller.grant) throw new Denial(403, 'You must authenticate with an installation access token');
  const repos = visible(call);
  return paged(call, repos, (page) => ({
    total_count: repos.length,
    repositories: page.map((repo) => render.repository(call.hub, repo)),
  }));
}

function permission({ repo, params: { username = '' } }: Call) {
  const role = roleOf(repo, found(Object.values(PEOPLE).find((login) => sameName(login, username))));
  return ok({ permission: role, role_name: role, user: null });
}

/** An installation token has no role. */
function showRepo({ hub, caller, repo }: Call) {
  const role = caller.grant ? 'none' : roleOf(repo, caller.login);
  const permissions = { admin: role === 'admin', push: role === 'admin' || role === 'write', pull: role !== 'none' };
  return ok({ ...render.repository(hub, repo, 'full-repository'), permissions });
}

// Required checks are shown as classic protection and required approvals as a ruleset, so that both are exercised.
function showBranch({ repo, params: { branch: name = '' } }: Call) {
  const commit = shaped('commit', { sha: found(headOf(repo, name)) });
  const protection = { required_status_checks: { contexts: repo.rules.get(name)?.checks ?? [], checks: [] } };
  return ok(shaped('branch-with-protection', { name, commit, protected: repo.rules.has(name), protection }));
}

function branchRules(call: Call) {
  const approvals = call.repo.rules.get(call.params.branch!)?.approvals;
  return listed(call, approvals ? [approvals] : [], (count) => ({
    type: 'pull_request',
    parameters: {
      required_approving_review_count: count,
      dismiss_stale_reviews_on_push: false,
      require_code_owner_review: false,
      require_last_push_approval: false,
      required_review_thread_resolution: false,
    },
  }));
}

function installation(hub: Hub, owner: string) {
  const { accounts, permissions } = hub.app!;
  const account = found([...hub.repos.values()].find((repo) => sameName(repo.owner, owner))).owner;
  if (!accounts.includes(account)) accounts.push(account);
  return ok(shaped('installation', { id: accounts.indexOf(account) + 1, account: render.user(account), permissions }));
}

function mintToken({ hub, caller, params, body }: Call) {
  const app = hub.app!;
  const account = found(app.accounts[Number(params.installation_id) - 1]);
  const permissions: Permissions = body?.permissions ?? app.permissions;
  const repoIds: number[] | null = body?.repository_ids ?? null;
  if (Object.entries(permissions).some(([name, level]) => ![level, 'write'].includes(app.permissions[name] ?? '')))
    throw new Denial(422, 'The permissions requested are not granted to this installation.');
  if (repoIds?.some((id) => hub.repos.get(id)?.owner !== account))
    throw new Denial(422, 'There is at least one repository that is not accessible to the parent installation.');
  const token = `ghs_${app.id}_${randomUUID()}`;
  const expiresAt = hub.now() + HOUR;
  hub.tokens.set(token, { login: caller.login, grant: { account, repoIds, permissions, expiresAt } });
  return ok({ token, expires_at: render.time(expiresAt), permissions }, 201);
}

const showHook = ({ id, url, events }: Hook) => shaped('hook', { id, events, active: true, config: { url } });

function hookFields({ config, events }: Call['body']) {
  if (config.content_type !== 'json') throw new Error('The stand-in delivers webhooks as JSON only.');
  return { url: config.url, secret: config.secret, events };
}

function createHook({ hub, repo, body }: Call) {
  const hook = { id: hub.nextId(), ...hookFields(body) };
  if (repo.hooks.some(({ url }) => url === hook.url)) throw invalid('Hook', 'Hook already exists on this repository');
  repo.hooks.push(hook);
  return ok(showHook(hook), 201);
}

function updateHook({ repo, params, body }: Call) {
  return ok(
    showHook(Object.assign(found(repo.hooks.find(({ id }) => id === Number(params.hook_id))), hookFields(body))),
  );
}

const showApp = ({ hub }: Call) => ok(shaped('integration', { slug: hub.app!.slug, owner: render.user(PEOPLE.owner) }));

export const accountRoutes: Routes = {
  'users/get-authenticated': ['metadata', (call) => ok(shaped('public-user', { login: personOnly(call) }))],
  'repos/get': ['metadata', showRepo],
  'repos/get-branch': ['contents', showBranch],
  'repos/get-branch-rules': ['metadata', branchRules],
  'repos/list-for-authenticated-user': ['metadata', ownRepos],
  'repos/list-for-org': ['metadata', organisationRepos],
  'repos/get-collaborator-permission-level': ['metadata', permission],
  'repos/list-webhooks': ['repository_hooks', (call) => listed(call, call.repo.hooks, showHook)],
  'repos/create-webhook': ['repository_hooks', createHook],
  'repos/update-webhook': ['repository_hooks', updateHook],
  'apps/list-repos-accessible-to-installation': ['metadata', installedRepos],
  'apps/get-authenticated': ['jwt', showApp],
  'apps/get-repo-installation': ['jwt', ({ hub, repo }) => installation(hub, repo.owner)],
  'apps/get-org-installation': [
    'jwt',
    ({ hub, params }) => installation(hub, found(hub.organisations.has(params.org!) ? params.org : null)),
  ],
  'apps/get-user-installation': ['jwt', ({ hub, params }) => installation(hub, params.username!)],
  'apps/create-installation-access-token': ['jwt', mintToken],
};
