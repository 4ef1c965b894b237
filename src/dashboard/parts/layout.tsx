import { raw } from 'hono/html';
import { type Child, createContext, type FC, type PropsWithChildren } from 'hono/jsx';
import { takeNotice, type Visit } from '../session.ts';

/** The time of the request, and the path to which its forms return. */
export const Here = createContext({ now: 0, path: '/' });

const SECTIONS = { Overview: '/', Backlog: '/backlog', Runners: '/runners' };

export const Document: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <>
    {raw('<!doctype html>')}
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title} · Sluice</title>
        <link rel="icon" href="/assets/icon.svg" />
        <link rel="stylesheet" href="/assets/style.css" />
      </head>
      <body>{children}</body>
    </html>
  </>
);

export const Brand: FC = () => (
  <a class="brand" href="/">
    <img src="/assets/icon.svg" alt="" width="22" height="22" />
    <span>Sluice</span>
  </a>
);

interface Frame {
  title: string;
  section?: keyof typeof SECTIONS;
  /** Something is running, so the page is worth fetching more often. */
  busy: boolean;
}

/** A page for someone who is logged in. The script keeps its `main` up to date. */
export async function render(c: Visit, { title, section, busy }: Frame, content: Child): Promise<Response> {
  // An update in another tab must not use up the notice.
  const notice = c.req.header('sluice-live') ? null : await takeNotice(c);
  const url = new URL(c.req.url);
  url.searchParams.delete('after');
  return c.html(
    <Document title={title}>
      <header class="top">
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <Brand />
        <nav aria-label="Pages">
          {Object.entries(SECTIONS).map(([name, path]) => (
            <a href={path} aria-current={name === section ? 'page' : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <button id="live" class="plain" type="button" title="Pause or resume updates" hidden />
        <form method="post" action="/logout">
          <button class="plain">Log out</button>
        </form>
      </header>
      {notice && (
        <p class={`notice ${notice.tone}`} role={notice.tone === 'bad' ? 'alert' : 'status'}>
          {notice.text}
        </p>
      )}
      <main id="main" data-busy={busy ? '' : undefined}>
        <Here.Provider value={{ now: c.env.run.now, path: url.pathname + url.search }}>{content}</Here.Provider>
      </main>
      <script type="module" src="/assets/live.js" />
    </Document>,
  );
}
