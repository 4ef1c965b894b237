// Stores what the forge says, a page at a time, writing only the rows that changed.
import { type SQL, sql } from 'drizzle-orm';
import { sha256 } from 'hono/utils/crypto';
import { blockersIn, closedBy } from '../backlog/references.ts';
import { place } from '../backlog/selection.ts';
import type { Ticket } from '../backlog/ticket.ts';
import { clip } from '../protocol/text.ts';
import { standing } from '../workflow/standing.ts';
import { fullName, isNamed, type Site } from './cases.ts';
import { each } from './ledger.ts';

const EXCERPT_LIMIT = 1500;

const hash = async (...parts: unknown[]): Promise<string> => (await sha256(JSON.stringify(parts))) ?? '';

export const digestOf = ({ title, body }: Ticket): Promise<string> => hash(title, body);

async function rowOf(site: Site, ticket: Ticket): Promise<Record<string, unknown>> {
  const { settings } = site.scope;
  const { lane, tier, aside, filtered } = place(ticket, settings);
  const { number, open, url, labels, comments } = ticket;
  const awaitsTriage = settings.triage && open && lane === 'untriaged' && !filtered;
  const row = {
    number,
    open,
    url,
    labels,
    comments,
    lane,
    tier,
    aside,
    title: clip(ticket.title, 1000),
    digest: await digestOf(ticket),
    created_at: ticket.createdAt,
    updated_at: ticket.updatedAt,
    excerpt: awaitsTriage ? clip(ticket.body, EXCERPT_LIMIT) : null,
  };
  // Blockers may be on a later page, so the workflow weighs them once the pass is over.
  const plain = standing({ open, lane, aside, named: isNamed(site, number), openBlockers: [] });
  const dirty = plain.state === 'queued' && blockersIn(ticket.body).length > 0;
  return { ...row, ...plain, dirty, fingerprint: (await hash(row)).slice(0, 20) };
}

const COPIED = [
  'fingerprint',
  'open',
  'title',
  'url',
  'labels',
  'comments',
  'digest',
  'updated_at',
  'lane',
  'tier',
  'aside',
];
const INSERTED = [...COPIED, 'number', 'created_at', 'excerpt', 'state', 'reason', 'dirty'];
const list = (columns: string[], form: (column: string) => string): SQL => sql.raw(columns.map(form).join(', '));

export async function storeTickets(site: Site, tickets: Ticket[]): Promise<SQL[]> {
  if (tickets.length === 0) return [];
  const repo = site.repo.id;
  const rows = await Promise.all(tickets.filter(({ isPull }) => !isPull).map((ticket) => rowOf(site, ticket)));
  const upsert = sql`
    INSERT INTO issues (repo_id, sighted_at, ${list(INSERTED, (column) => column)})
    SELECT ${repo}, value ->> 'updated_at', ${list(INSERTED, (column) => `value ->> '${column}'`)}
    FROM json_each(${JSON.stringify(rows)})
    WHERE value ->> 'open' OR EXISTS (SELECT 1 FROM issues WHERE repo_id = ${repo} AND number = value ->> 'number')
    ON CONFLICT (repo_id, number) DO UPDATE SET
      ${list(COPIED, (column) => `${column} = excluded.${column}`)},
      sighted_at = iif(digest = excluded.digest AND lane = excluded.lane, sighted_at, excluded.sighted_at),
      excerpt = iif(score < 0 AND flow ->> 'stage' IS NULL, excluded.excerpt, NULL),
      state = iif(version = 0, excluded.state, state),
      reason = iif(version = 0, excluded.reason, reason),
      dirty = dirty + (version > 0 OR excluded.dirty)
    WHERE fingerprint != excluded.fingerprint AND updated_at <= excluded.updated_at`;
  return [...storeLinks(site, tickets), upsert];
}

function storeLinks(site: Site, tickets: Ticket[]): SQL[] {
  const repo = site.repo.id;
  const open = tickets.filter((ticket) => ticket.open);
  const links = open.flatMap(({ number, isPull, title, body }) =>
    isPull
      ? closedBy(`${title}\n${body}`, fullName(site.repo)).map((target) => [number, 'closes', target])
      : blockersIn(body)
          .filter((target) => target !== number)
          .map((target) => [number, 'blocked-by', target]),
  );
  const current = sql`SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(${JSON.stringify(links)})`;
  return [
    sql`DELETE FROM links WHERE repo_id = ${repo} AND source IN ${each(tickets.map(({ number }) => number))}
      AND iif(kind = 'depends-on', source NOT IN ${each(open.map(({ number }) => number))},
        (source, kind, target) NOT IN (${current}))`,
    sql`INSERT OR IGNORE INTO links (repo_id, source, kind, target) SELECT ${repo}, * FROM (${current})`,
  ];
}

/** The forge's own dependencies, which only dispatch reads. They are kept so that closing one wakes the issue. */
export function storeDependencies(repo: number, number: number, targets: number[]): SQL[] {
  return [
    sql`DELETE FROM links WHERE repo_id = ${repo} AND source = ${number} AND kind = 'depends-on'
      AND target NOT IN ${each(targets)}`,
    sql`INSERT OR IGNORE INTO links (repo_id, source, kind, target)
      SELECT ${repo}, ${number}, 'depends-on', value FROM ${each(targets)}`,
  ];
}

/** Deleted or transferred, which to the workflow is the same as closed. */
export function forgetTicket(repo: number, number: number): SQL[] {
  return [
    sql`DELETE FROM links WHERE repo_id = ${repo} AND source = ${number}`,
    sql`UPDATE issues SET open = 0, fingerprint = '', excerpt = NULL, dirty = dirty + 1
      WHERE repo_id = ${repo} AND number = ${number} AND open`,
  ];
}
