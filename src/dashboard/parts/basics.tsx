import { type Child, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import { ago, isWebAddress } from '../format.ts';
import { Here } from './layout.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'active' | 'calm';

export const Badge: FC<PropsWithChildren<{ tone: Tone }>> = ({ tone, children }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

interface CardProps {
  id: string;
  title: string;
  aside?: Child;
}

export const Card: FC<PropsWithChildren<CardProps>> = ({ id, title, aside, children }) => (
  <section class="card" id={id} aria-labelledby={`${id}-title`}>
    <header>
      <h2 id={`${id}-title`}>{title}</h2>
      {aside && <div class="meta">{aside}</div>}
    </header>
    {children}
  </section>
);

export const Empty: FC<PropsWithChildren> = ({ children }) => <p class="empty">{children}</p>;

/** A link to the forge. Anything but an http(s) address stays text. */
export const Outside: FC<PropsWithChildren<{ url: string | null }>> = ({ url, children }) =>
  url && isWebAddress(url) ? (
    <a class="outside" href={url} rel="noreferrer">
      {children}
    </a>
  ) : (
    <span>{children}</span>
  );

const utc = (at: number): string => `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

export const Ago: FC<{ at: number }> = ({ at }) => (
  <time datetime={new Date(at).toISOString()} title={utc(at)}>
    {ago(useContext(Here).now - at)}
  </time>
);

export const Moment: FC<{ at: number }> = ({ at }) => (
  <time datetime={new Date(at).toISOString()} title={utc(at)} data-local="">
    {utc(at)}
  </time>
);

/** Named values. Those that are empty are left out. */
export const Facts: FC<{ of: Record<string, Child> }> = ({ of }) => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => Boolean(value))
      .map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

/** A thin bar. It only repeats figures that stand beside it. */
export const Meter: FC<{ used: number; of: number; warns?: boolean }> = ({ used, of, warns }) => {
  const share = Math.min(used / of || 0, 1);
  return (
    <svg class={`meter ${warns && share >= 0.9 ? 'warn' : 'active'}`} aria-hidden="true">
      <rect width={`${(share * 100).toFixed(1)}%`} height="100%" rx="2" />
    </svg>
  );
};
