// Finds the repository and the scope of the issues that `sluice run` names.
import {
  formatRepoAddress,
  GITHUB_ORIGIN,
  parseIssueAddress,
  type RepoAddress,
} from '../../../src/protocol/address.ts';
import { addressesOf } from '../../../src/protocol/hosts.ts';
import { sameName } from '../../../src/protocol/text.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { AD_HOC_SCOPE, chooseScope, scopeNames, type Sources } from './resolve.ts';

interface Target {
  address: RepoAddress;
  number: number;
}

export interface Targets {
  scope: string;
  /** The scope's repositories, and any others that the issues are in. */
  repos: string[];
  only: { repo: string; number: number }[];
}

const covers = (known: RepoAddress, { origin, owner, name }: RepoAddress): boolean =>
  sameName(known.origin, origin) && sameName(known.owner, owner) && (known.name === '*' || sameName(known.name, name));

export function resolveTargets(sources: Sources, issues: string[], asked?: string): Targets {
  const reposOf = (scope: string): string[] => sources.file.settings.scopes?.[scope]?.repos ?? [];
  const flagged = sources.flags.scope.repos as string[] | undefined;
  const candidates = asked === undefined ? scopeNames(sources) : [chooseScope(sources, asked)];
  const known = addressesOf(flagged ?? candidates.flatMap(reposOf));
  const here = addressesOf(sources.origin ? [sources.origin] : []);
  const targets = issues.map((issue) => locate(issue, known, here));

  const holds = (repos: string[], { address }: Target): boolean => addressesOf(repos).some((r) => covers(r, address));
  const owners = candidates.filter((name) => targets.some((target) => holds(reposOf(name), target)));
  if (owners.length > 1) {
    throw new Failure(
      `These issues are in several scopes (${owners.join(', ')}). Run one scope at a time.`,
      EXIT.usage,
    );
  }
  const scope = owners[0] ?? (candidates.length === 1 ? candidates[0] : undefined) ?? AD_HOC_SCOPE;
  const own = flagged ?? reposOf(scope);
  const others = targets.filter((target) => !holds(own, target)).map(({ address }) => formatRepoAddress(address));
  const named = targets.map(({ address, number }) => ({ repo: `${address.owner}/${address.name}`, number }));
  const only = new Map(named.map((issue) => [`${issue.repo}#${issue.number}`.toLowerCase(), issue]));
  return { scope, repos: [...own, ...new Set(others)], only: [...only.values()] };
}

function locate(text: string, known: RepoAddress[], here: RepoAddress[]): Target {
  const issue = parseIssueAddress(text);
  if (!issue) throw new Failure(`"${text}" is not an issue. Write 12, owner/name#12 or its web address.`, EXIT.usage);
  const { number } = issue;
  if (issue.repo === null) {
    const [first] = known;
    const sole = first && first.name !== '*' && known.every((repo) => covers(first, repo)) ? first : undefined;
    const address = sole ?? here.find((repo) => !first || known.some((each) => covers(each, repo)));
    if (!address) throw new Failure(`Which repository is #${number} in? Write owner/name#${number}.`, EXIT.usage);
    return { address, number };
  }
  const [owner = '', name = ''] = issue.repo.split('/');
  const match = [...known, ...here].find((repo) => covers(repo, { origin: repo.origin, owner, name }));
  return { address: { origin: issue.origin ?? match?.origin ?? GITHUB_ORIGIN, owner, name }, number };
}
