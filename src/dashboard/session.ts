// Cookies signed with the admin token. They do not hold it, and they are void once it changes.
import type { Context } from 'hono';
import { deleteCookie, getSignedCookie, setSignedCookie } from 'hono/cookie';
import * as z from 'zod';
import type { AppEnv } from '../api/app.ts';
import { adminToken, hashToken } from '../api/auth.ts';
import { DAY, MINUTE, SECOND } from '../protocol/duration.ts';
import { clip } from '../protocol/text.ts';

export type Visit = Context<AppEnv>;
type Purpose = 'session' | 'notice';

const SESSION_MS = 7 * DAY;

const Notice = z.object({ tone: z.enum(['good', 'bad']), text: z.string() });
/** What the last action did, shown once on the next page. */
export type Notice = z.infer<typeof Notice>;

/** A host's cookies are shared by all its ports, so each Worker's are named after its token. */
async function cookieName(c: Visit, purpose: Purpose): Promise<string> {
  const digest = await hashToken(`cookie name ${adminToken(c.env.run)}`);
  return `sluice_${purpose}_${digest.slice(0, 8)}`;
}

async function put(c: Visit, purpose: Purpose, value: string, lifeMs: number): Promise<void> {
  // Behind a proxy that ends TLS, only the form's origin shows that the browser uses https.
  const secure = [c.req.url, c.req.header('origin')].some((address) => address?.startsWith('https:'));
  const options = { httpOnly: true, sameSite: 'Lax', secure, maxAge: lifeMs / SECOND } as const;
  await setSignedCookie(c, await cookieName(c, purpose), value, adminToken(c.env.run), options);
}

const get = async (c: Visit, purpose: Purpose): Promise<string | false | undefined> =>
  getSignedCookie(c, adminToken(c.env.run), await cookieName(c, purpose));

const drop = async (c: Visit, purpose: Purpose): Promise<void> => void deleteCookie(c, await cookieName(c, purpose));

export const beginSession = (c: Visit): Promise<void> =>
  put(c, 'session', String(c.env.run.now + SESSION_MS), SESSION_MS);

export const hasSession = async (c: Visit): Promise<boolean> => Number(await get(c, 'session')) > c.env.run.now;

export const endSession = (c: Visit): Promise<void> => drop(c, 'session');

export const leaveNotice = (c: Visit, { tone, text }: Notice): Promise<void> =>
  put(c, 'notice', JSON.stringify({ tone, text: clip(text, 300) }), MINUTE);

export async function takeNotice(c: Visit): Promise<Notice | null> {
  const json = await get(c, 'notice');
  if (!json) return null;
  await drop(c, 'notice');
  return Notice.parse(JSON.parse(json));
}
