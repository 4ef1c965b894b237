import * as z from 'zod';
import { readTicket, unlessGone } from '../common.ts';
import type { RepoApi } from '../forge.ts';
import { Label, listOf, Login, Text, Time } from '../payloads.ts';
import type { Rest } from '../rest.ts';
import { every } from './pages.ts';

const Timeline = listOf(
  z.object({ type: z.string(), body: Text, label: Label.nullish(), user: Login, created_at: Time }),
);
const Dependency = z.object({
  number: z.number(),
  state: z.string(),
  /** Null for an issue that this token may not see. */
  repository: z.object({ full_name: z.string() }).nullable(),
});

/** The body of a label event; it is empty for a removal. */
const ADDED = '1';

export const issuesApi = (rest: Rest): Pick<RepoApi, 'ticket' | 'history' | 'openBlockers'> => ({
  ticket: (number) => readTicket(rest, number),

  async history(number) {
    const timeline = await rest.list(Timeline, 'GET /issues/{number}/timeline', { number });
    const labelled = timeline.flatMap(({ type, body, label, user, created_at }) =>
      type === 'label' && body === ADDED && label ? [{ label: label.name, by: user, at: created_at }] : [],
    );
    // The API shows no trace of an edit to the body.
    return { labelled, editedAt: null };
  },

  // A repository with dependencies turned off answers 404.
  async openBlockers(number) {
    const blockers = await unlessGone(rest, every(rest, Dependency, 'GET /issues/{number}/dependencies', { number }));
    return (blockers ?? [])
      .filter(({ state }) => state === 'open')
      .map((blocker) => ({ repo: blocker.repository?.full_name ?? 'hidden/hidden', number: blocker.number }));
  },
});
