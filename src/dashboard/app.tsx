// The dashboard's routes. They share the API's app, so each names the middleware that it needs.
import { Hono, type MiddlewareHandler } from 'hono';
import { every } from 'hono/combine';
import { csrf } from 'hono/csrf';
import { etag } from 'hono/etag';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import * as z from 'zod';
import type { AppEnv } from '../api/app.ts';
import { isAdminToken } from '../api/auth.ts';
import { describe, log } from '../runtime/log.ts';
import { Refusal, REFUSAL_STATUS } from '../protocol/refusal.ts';
import { perform } from './actions.ts';
import { ASSETS } from './assets/index.ts';
import { printable } from '../protocol/display.ts';
import { href } from './format.ts';
import { parse } from './operations.ts';
import { backlogPage } from './pages/backlog.tsx';
import { LogIn, Trouble } from './pages/login.tsx';
import { overviewPage } from './pages/overview.tsx';
import { runnersPage } from './pages/runners.tsx';
import { findIssuePage, historyPage } from './pages/history.tsx';
import { beginSession, endSession, hasSession, leaveNotice } from './session.ts';

const SELF = ["'self'"];
const NONE = ["'none'"];

const policy = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    formAction: SELF,
    baseUri: NONE,
    frameAncestors: NONE,
  },
  // With `no-referrer`, browsers send `Origin: null`, and over plain http the origin is all that `csrf` has to go on.
  referrerPolicy: 'same-origin',
  // The host may serve other things, and whether they all use https is not Sluice's to say.
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

const uncached: MiddlewareHandler = (c, next) => {
  c.header('cache-control', 'no-store');
  return next();
};

const loggedIn: MiddlewareHandler<AppEnv> = async (c, next) => {
  if (await hasSession(c)) return next();
  const { pathname, search } = new URL(c.req.url);
  const back = c.req.method === 'POST' || pathname + search === '/' ? undefined : pathname + search;
  return c.redirect(href('/login', { back }), 303);
};

const anyone = every(policy, uncached, csrf());
const admin = every(anyone, loggedIn);

/** Where to go afterwards: a path on this site, else the overview. */
const Back = z
  .string()
  .regex(/^\/(?![/\\])[!-~]*$/)
  .catch('/');
const LogInForm = z.object({ token: z.string().trim(), back: Back });

export const dashboard = new Hono<AppEnv>();

for (const [path, { type, text }] of Object.entries(ASSETS))
  dashboard.get(path, policy, etag(), (c) => c.body(text, 200, { 'content-type': type, 'cache-control': 'no-cache' }));

dashboard.get('/login', anyone, async (c) => {
  const back = Back.parse(c.req.query('back'));
  return (await hasSession(c)) ? c.redirect(back, 303) : c.html(<LogIn back={back} />);
});

dashboard.post('/login', anyone, async (c) => {
  const { token, back } = parse(LogInForm, await c.req.parseBody());
  if (!(await isAdminToken(c.env.run, token))) return c.html(<LogIn back={back} refused />, 401);
  await beginSession(c);
  return c.redirect(back, 303);
});

dashboard.post('/logout', anyone, async (c) => {
  await endSession(c);
  return c.redirect('/login', 303);
});

dashboard.get('/', admin, overviewPage);
dashboard.get('/backlog', admin, backlogPage);
dashboard.get('/issues', admin, findIssuePage);
dashboard.get('/issues/:id', admin, historyPage);
dashboard.get('/runners', admin, runnersPage);

dashboard.post('/actions', admin, async (c) => {
  const fields = await c.req.parseBody();
  await leaveNotice(c, await perform(c.env.run, fields));
  return c.redirect(Back.parse(fields.back), 303);
});

dashboard.onError((error, c) => {
  if (error instanceof Refusal)
    return c.html(<Trouble message={printable(error.message)} />, REFUSAL_STATUS[error.code]);
  if (error instanceof HTTPException && error.status === 403)
    return c.html(<Trouble message="That form was sent from another site, so nothing was done." />, 403);
  log('error', 'A page failed', { path: c.req.path, ...describe(error) });
  return c.html(<Trouble message="The Worker failed. Its log has the cause." />, 500);
});
