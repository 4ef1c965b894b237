// Whether a repository's `setup` and `verify` pass on its base, in the sandbox that its jobs will have.
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { parseRepoAddress } from '../../../src/protocol/address.ts';
import { SLUICE_AUTHOR } from '../../../src/protocol/commits.ts';
import { hostsOf } from '../../../src/protocol/hosts.ts';
import type { Config } from '../../../src/protocol/settings.ts';
import { counted, tail } from '../../../src/protocol/text.ts';
import { sourceOf } from '../../daemon/source.ts';
import { runCheck } from '../../daemon/spawn.ts';
import type { CheckReply } from '../../job/order.ts';
import { sandboxSecrets } from '../../job/secrets.ts';
import type { Client } from '../../system/client.ts';
import { redact } from '../../system/redact.ts';
import { Mirror } from '../../workspace/mirror.ts';
import { RemoteError } from '../../workspace/remote.ts';
import { removeFolder } from '../../workspace/remove.ts';
import type { Secrets } from '../config/credentials.ts';
import { reposOf, type ScopedRepo } from '../init/forge.ts';
import { say } from '../terminal/output.ts';
import { attempt, failed, type Finding, ok, warning } from './finding.ts';
import type { Machine } from './machine.ts';

/** Each can take minutes, and `owner/*` can name thousands. */
const MOST_REPOS = 10;
const NOT_FOUND = 127;

export async function checkBuilds(
  client: Client,
  config: Config,
  machine: Machine,
  tokens: Secrets,
): Promise<Finding[]> {
  const repos = await reposOf(client, config);
  const findings: Finding[] = [];
  for (const target of repos.slice(0, MOST_REPOS)) {
    const name = target.repo.split('/').slice(-2).join('/');
    const own = await attempt('build', () => checkBuild(client, config, machine, tokens, target));
    findings.push(...own.map((finding) => ({ ...finding, check: `${name} ${finding.check}` })));
  }
  const rest = repos.length - MOST_REPOS;
  const skipped = `Not tried for ${counted(rest, 'more repo')}. To try one: sluice doctor --repo NAME`;
  return rest > 0 ? [...findings, warning('build', skipped)] : findings;
}

async function checkBuild(
  client: Client,
  config: Config,
  machine: Machine,
  tokens: Secrets,
  { repo, scope }: ScopedRepo,
): Promise<Finding[]> {
  const { settings, scratch, withheld } = machine;
  // Other checks name what is wrong with a repository that cannot be read.
  const found = await client('checkRepo', { repo, branch: scope.base_branch }).catch(() => null);
  const address = parseRepoAddress(repo);
  const host = hostsOf(config).find(({ origin }) => origin === address?.origin);
  if (!found?.branch || !address || !host) return [];

  const name = `${address.owner}/${address.name}`;
  say(`Running setup and verify of ${name} in the sandbox. To leave that out, pass --skip-build.`);
  const folder = await mkdtemp(join(scratch, 'build-'));
  const mirror = new Mirror(join(folder, 'mirror.git'));
  const remote = { url: found.cloneUrl, token: tokens[host.tokenVariable] ?? null };
  try {
    const tips = await mirror.fetch(remote, { base: found.base, branch: null });
    const source = await sourceOf(mirror, remote, { ...tips, name: found.base }, tips.base);
    const spec = {
      repo: {
        origin: host.origin,
        forge: host.forge,
        forgeId: 0,
        name,
        cloneUrl: found.cloneUrl,
        tokenVariable: host.tokenVariable,
      },
      issue: null,
      base: found.base,
      author: SLUICE_AUTHOR,
      setup: scope.setup ?? null,
      verify: scope.verify ?? null,
      timeoutMs: 0,
    };
    const place = { settings, stateDir: folder, folder, workspace: join(folder, 'workspace'), snapshot: null };
    const reply = await runCheck({ kind: 'check', ...place, spec, source }, [...withheld, ...Object.values(tokens)]);
    const findings = [
      ...source.missing.map((line) => warning('submodules', line)),
      judgeBuild(reply, found.base, machine),
    ];
    return findings.map((finding) => ({ ...finding, detail: redact(finding.detail, sandboxSecrets(settings)) }));
  } catch (error) {
    if (!(error instanceof RemoteError)) throw error;
    return [warning('build', `Not tried, since this machine could not clone it: ${error.message}`)];
  } finally {
    await removeFolder(folder);
  }
}

function judgeBuild(reply: CheckReply, base: string, { settings }: Machine): Finding {
  if (reply.kind === 'error') return failed('build', reply.message);
  if (reply.kind === 'passed') {
    if (!reply.verify)
      return warning(
        'build',
        'There is no verify command, so its pull requests will be unverified. Set one in .sluice.toml.',
      );
    return ok('build', `${[reply.setup, reply.verify].filter(Boolean).join(', then ')} passes on ${base}`);
  }
  const { step, code, explanation } = reply;
  const where = settings.sandbox === 'container' ? `in the image ${settings.image}` : "on this machine's PATH";
  const remedy =
    code === NOT_FOUND
      ? `A program was not found. Install it ${where}${step === 'verify' ? ', or have setup install it' : ''}.`
      : /--allow-(?:host|read)/.test(explanation)
        ? 'If it needs what the sandbox refused, set allow_host or allow_read under [runner].'
        : `Mend ${base}, or set another ${step} in sluice.toml or .sluice.toml. It must work in a fresh clone.`;
  const consequence = step === 'setup' ? 'No job can start.' : 'No change can pass.';
  return failed(step, `${tail(explanation, 1500)}\n${consequence} ${remedy}`);
}
