import * as z from 'zod';
import { unlessGone } from '../../host/common.ts';
import { canWrite } from '../../host/forgejo/access.ts';
import { connectForgejo } from '../../host/forgejo/connect.ts';
import { every, untilEmpty } from '../../host/forgejo/pages.ts';
import type { HostOptions } from '../../host/host.ts';
import { Label, Login, Text, Time } from '../../host/payloads.ts';
import { blockerIn, commonTracker, repoOf } from '../common.ts';
import type { Project, Tracker } from '../tracker.ts';
import { labelsApi } from './labels.ts';
import { issuePage } from './pages.ts';

const TimelineEvent = z.object({ type: z.string(), body: Text, label: Label.nullish(), user: Login, created_at: Time });
const Dependency = z.object({
  number: z.number(),
  state: z.string(),
  /** Null for an issue that this token may not see. */
  repository: z.object({ full_name: z.string() }).nullable(),
});

/** The body of a label event; it is empty for a removal. */
const ADDED = '1';

export function openForgejo(options: HostOptions, project: Project): Tracker {
  const rest = connectForgejo(options).within(repoOf(project));
  return {
    ...commonTracker(rest, project),
    ...labelsApi(rest),
    issues: (query) => issuePage(rest, query),
    canWrite: (login) => canWrite(rest, login),

    async history(number) {
      // Gitea and some versions of Forgejo give the length of a timeline's page as its total.
      const timeline = await untilEmpty(rest, TimelineEvent, 'GET /issues/{number}/timeline', { number });
      const labelled = timeline.flatMap(({ type, body, label, user, created_at }) =>
        type === 'label' && body === ADDED && label ? [{ label: label.name, by: user, at: created_at }] : [],
      );
      const reopening = timeline.findLast(({ type }) => type === 'reopen');
      const reopened = reopening ? { by: reopening.user, at: reopening.created_at } : null;
      // The API shows no trace of an edit to the body.
      return { labelled, reopened, editedAt: null };
    },

    // A repository with dependencies turned off answers 404.
    async openDependencies(number) {
      const all = await unlessGone(rest, every(rest, Dependency, 'GET /issues/{number}/dependencies', { number }));
      return (all ?? [])
        .filter(({ state }) => state === 'open')
        .map((each) => blockerIn(project, each.repository?.full_name ?? 'hidden/hidden', each.number));
    },
  };
}
