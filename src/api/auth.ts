import { timingSafeEqual } from 'hono/utils/buffer';
import { sha256 } from 'hono/utils/crypto';
import { findToken } from '../ledger/tokens.ts';
import type { Endpoint } from '../protocol/endpoints.ts';
import { OLDEST_PROTOCOL_VERSION, PROTOCOL_HEADER, PROTOCOL_VERSION } from '../protocol/job.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Invocation } from '../runtime/invocation.ts';

export const hashToken = async (token: string): Promise<string> => (await sha256(token)) ?? '';

export function adminToken({ env }: Invocation): string {
  const token = env.SLUICE_ADMIN_TOKEN?.trim();
  if (!token) throw new Refusal('unconfigured', 'This Worker has no SLUICE_ADMIN_TOKEN, so it refuses every request.');
  return token;
}

export const isAdminToken = (run: Invocation, token: string): Promise<boolean> =>
  timingSafeEqual(adminToken(run), token);

/** The name of the request's token, if that token has the role. */
export async function authorize(run: Invocation, request: Request, role: Endpoint['role']): Promise<string> {
  const token = /^Bearer +(\S+) *$/i.exec(request.headers.get('authorization') ?? '')?.[1] ?? '';
  const isAdmin = await isAdminToken(run, token);
  const runner = isAdmin || !token ? undefined : await findToken(run.ledger, await hashToken(token));
  if (!isAdmin && !runner) {
    const variable = role === 'admin' ? 'SLUICE_ADMIN_TOKEN' : 'SLUICE_RUNNER_TOKEN';
    throw new Refusal('unauthorized', `The token is missing, wrong or revoked. Check ${variable}.`);
  }
  if (isAdmin !== (role === 'admin'))
    throw new Refusal(
      'forbidden',
      isAdmin ? 'This needs a runner token: sluice token create NAME' : 'This needs the admin token.',
    );
  requireProtocol(request, role);
  return runner?.name ?? 'admin';
}

/** A script with the admin token need not state a version. A runner must. */
function requireProtocol(request: Request, role: Endpoint['role']): void {
  const stated = request.headers.get(PROTOCOL_HEADER);
  const version = Number(stated ?? (role === 'admin' ? PROTOCOL_VERSION : 0));
  if (version >= OLDEST_PROTOCOL_VERSION && version <= PROTOCOL_VERSION) return;
  const remedy =
    version > PROTOCOL_VERSION ? 'Upgrade the Worker with sluice deploy.' : 'Upgrade sluice on this machine.';
  throw new Refusal(
    'protocol',
    `This Worker speaks protocol ${PROTOCOL_VERSION} and the caller ${stated ?? 'none'}. ${remedy}`,
  );
}
