// Who is calling, and what they may do.
import { verify } from 'node:crypto';
import { PEOPLE } from '../forge.ts';
import { Denial, type Caller, type Hub, type Repo } from './state.ts';

export function roleOf(repo: Repo, login: string) {
  if (login === PEOPLE.owner || login === repo.owner) return 'admin';
  if (login === PEOPLE.writer) return 'write';
  return repo.private ? 'none' : 'read';
}

export function callerOf(hub: Hub, authorization = ''): Caller {
  const [scheme = '', value = ''] = authorization.split(' ');
  const token = scheme.toLowerCase() === 'basic' ? (atob(value).split(':')[1] ?? '') : value;
  const caller = hub.tokens.get(token);
  if (!caller || (caller.grant && caller.grant.expiresAt <= hub.now())) throw new Denial(401, 'Bad credentials');
  return caller;
}

/** Judged by the real clock, which is the one that signed it. */
export function checkAppJwt({ app }: Hub, authorization = ''): Caller {
  const [, signed = '', claims = '', signature = ''] =
    /^bearer ([\w-]+\.([\w-]+))\.([\w-]+)$/i.exec(authorization) ?? [];
  if (!app || !verify('RSA-SHA256', Buffer.from(signed), app.publicKey, Buffer.from(signature, 'base64url')))
    throw new Denial(401, 'A JSON web token could not be decoded');
  const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString());
  const now = Date.now() / 1000;
  if (String(iss) !== app.id || !(iat <= now && now < exp && exp <= now + 600))
    throw new Denial(401, 'The claims of the JSON web token are not valid');
  return { login: `${app.slug}[bot]` };
}

export function canSee({ login, grant }: Caller, repo: Repo) {
  if (!grant) return roleOf(repo, login) !== 'none';
  return grant.account === repo.owner && (grant.repoIds?.includes(repo.id) ?? true);
}

/** `permission` is a GitHub App's name for the subject; a person's token is judged by their role. */
export function authorise(caller: Caller, repo: Repo, permission: string, writing: boolean) {
  if (!canSee(caller, repo)) throw new Denial(404, 'Not Found');
  const role = roleOf(repo, caller.login);
  if (caller.grant) {
    const level = permission === 'metadata' ? 'read' : caller.grant.permissions[permission];
    if (!level || (writing && level !== 'write')) throw new Denial(403, 'Resource not accessible by integration');
  } else if (caller.lacks?.includes(permission))
    throw new Denial(403, 'Resource not accessible by personal access token');
  else if (permission === 'repository_hooks' && role !== 'admin') throw new Denial(404, 'Not Found');
  else if (writing && role === 'read') throw new Denial(403, 'Must have push access to repository');
  if (writing && repo.archived) throw new Denial(403, 'Repository was archived so is read-only.');
}
