// A webhook is only a hint about what to read again, so nothing but names is taken from it.
import { verify } from '@octokit/webhooks-methods';
import * as z from 'zod';
import type { ForgeKind } from '../protocol/vocabulary.ts';

export interface Delivery {
  repo: { origin: string; id: number } | null;
  /** The numbers of the issues that it names, and of the pull request. */
  issues: number[];
  pull: number | null;
  /** The commit that a status or check is about. */
  sha: string | null;
  /** A repository was renamed, archived or the like, or the App's installation changed. */
  repoChanged: boolean;
}

const SIGNATURE_HEADERS: Record<ForgeKind, string[]> = {
  github: ['x-hub-signature-256'],
  forgejo: ['x-forgejo-signature', 'x-gitea-signature'],
};
const EVENT_HEADERS = ['x-forgejo-event', 'x-gitea-event', 'x-github-event'];
const REPO_EVENTS = /^(repository|installation(_repositories|_target)?)$/;

const lenient = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> => schema.optional().catch(undefined);
/** A comment on a pull request comes as one on an issue that has a `pull_request`. */
const Numbered = lenient(z.object({ number: z.number(), pull_request: z.object({}).nullish() }));
const Checked = lenient(z.object({ head_sha: z.string() }));

const Payload = z.object({
  action: lenient(z.string()),
  repository: lenient(z.object({ id: z.number(), html_url: z.string() })),
  issue: Numbered,
  pull_request: Numbered,
  blocked_issue: Numbered,
  sha: lenient(z.string()),
  check_run: Checked,
  check_suite: Checked,
});

function payloadIn(body: string): Partial<z.infer<typeof Payload>> {
  try {
    return Payload.parse(JSON.parse(body));
  } catch {
    return {};
  }
}

const firstOf = (headers: Headers, names: string[]): string =>
  names.map((name) => headers.get(name)).find(Boolean) ?? '';

export async function readWebhook(
  kind: ForgeKind,
  secret: string,
  headers: Headers,
  body: string,
): Promise<Delivery | 'bad-signature'> {
  const digest = /^(?:sha256=)?([0-9a-f]{64})$/.exec(firstOf(headers, SIGNATURE_HEADERS[kind]))?.[1];
  if (!secret || !body || !digest || !(await verify(secret, body, `sha256=${digest}`))) return 'bad-signature';

  const event = firstOf(headers, EVENT_HEADERS);
  const { action = '', repository, issue, pull_request, blocked_issue, sha, check_run, check_suite } = payloadIn(body);
  // In the mirror event, `blocking_added`, the blocked issue may belong to another repository.
  const named = [issue, action.startsWith('blocked_by') ? blocked_issue : undefined];
  return {
    repo: repository ? { origin: repository.html_url.replace(/(\/[^/]+){2}$/, ''), id: repository.id } : null,
    issues: [...new Set(named.flatMap((each) => (each && !each.pull_request ? [each.number] : [])))],
    pull: (pull_request ?? (issue?.pull_request ? issue : null))?.number ?? null,
    sha: (event === 'status' ? sha : (check_run ?? check_suite)?.head_sha) ?? null,
    repoChanged: REPO_EVENTS.test(event),
  };
}
