export const GITHUB_ORIGIN = 'https://github.com';

export interface RepoAddress {
  /** The forge's web root: scheme, host, port and any path it is served under. No trailing slash. */
  origin: string;
  owner: string;
  /** `*` stands for every repository of the owner. */
  name: string;
}

const NAME = /^(?!\.+$)[\w.-]+$/;
const SCP_LIKE = /^(?:[\w.-]+@)?([\w-]+(?:\.[\w-]+)*):(?!\d+\/.+\/)\/?(.+)$/;
/** Path segments that follow `owner/name` in a web address. */
const PAGES = new Set(['issues', 'pull', 'pulls', 'tree', 'blob', 'src', 'commit', 'commits', 'actions', 'settings']);

/** Reads `owner/name`, `owner/*`, or any web, HTTPS or SSH address of a repository. */
export function parseRepoAddress(text: string): RepoAddress | null {
  const url = asUrl(text.trim());
  if (!url) return null;
  const segments = url.pathname.split('/').filter(Boolean);
  const onGitHub = /^(www\.|ssh\.)?github\.com$/i.test(url.hostname);
  const page = onGitHub ? 2 : segments.findIndex((segment, at) => at >= 2 && PAGES.has(segment));
  const path = page === -1 ? segments : segments.slice(0, page);
  const name = path.pop()?.replace(/\.git$/i, '') ?? '';
  const owner = path.pop() ?? '';
  if (!NAME.test(owner) || !(name === '*' || NAME.test(name))) return null;
  if (onGitHub) return { origin: GITHUB_ORIGIN, owner, name };
  // An SSH port says nothing about where the web server listens.
  const root = url.protocol.startsWith('http') ? url.origin : `https://${url.hostname.toLowerCase()}`;
  return { origin: [root, ...path].join('/'), owner, name };
}

function asUrl(text: string): URL | null {
  if (/\s/.test(text)) return null;
  if (/^(https?|ssh|git|git\+ssh):\/\//i.test(text)) return URL.parse(text);
  if (text.includes('://')) return null;
  const scp = SCP_LIKE.exec(text);
  if (scp) return URL.parse(`ssh://${scp[1]}/${scp[2]}`);
  const [first = '', ...rest] = text.split('/').filter(Boolean);
  if (/[.:]/.test(first)) return rest.length >= 2 ? URL.parse(`https://${text}`) : null;
  return rest.length === 1 && !/^\/|[#?]/.test(text) ? URL.parse(`${GITHUB_ORIGIN}/${text}`) : null;
}

export function formatRepoAddress({ origin, owner, name }: RepoAddress): string {
  return origin === GITHUB_ORIGIN ? `${owner}/${name}` : `${origin}/${owner}/${name}`;
}

export interface IssueAddress {
  /** Null unless a whole address was given: `owner/name#12` matches on any host. */
  origin: string | null;
  /** `owner/name`, or null for a bare number. */
  repo: string | null;
  number: number;
}

/** Reads `12`, `#12`, `owner/name#12` or an issue's web address. */
export function parseIssueAddress(text: string): IssueAddress | null {
  const match = /^(?:#?|(\S+?)(?:\/issues\/|#))([1-9]\d{0,9})\/?(?:[?#]\S*)?$/.exec(text.trim());
  if (!match) return null;
  const [, where, digits] = match;
  const number = Number(digits);
  if (where === undefined) return { origin: null, repo: null, number };
  const address = parseRepoAddress(where);
  if (!address || address.name === '*') return null;
  const repo = `${address.owner}/${address.name}`;
  return { origin: where === repo ? null : address.origin, repo, number };
}
