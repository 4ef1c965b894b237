// Posts a comment once, however often the write is tried.
import type { Comment } from '../backlog/issue.ts';
import type { IssueContext } from '../ledger/context.ts';
import { storeLogin } from '../ledger/outbox.ts';
import { sameName } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { onlyTrusted } from '../sync/people.ts';

export interface Attempt {
  run: Invocation;
  context: IssueContext;
  /** Hidden in the text that is posted, where a retry looks for it. */
  marker: string;
  /** An earlier try may have reached the host. */
  isRetry: boolean;
}

/** The comments of an issue or of a pull request. */
interface Conversation {
  list(): Promise<Comment[]>;
  post(text: string): Promise<Comment>;
  canWrite(login: string): Promise<boolean>;
}

export async function postOnce(attempt: Attempt, body: string, conversation: Conversation): Promise<Comment> {
  const { run, context, marker, isRetry } = attempt;
  const earlier = isRetry ? await findEarlier(attempt, conversation) : undefined;
  if (earlier) return earlier;
  const posted = await conversation.post(`${body}\n\n${marker}`);
  // For a token that may not ask for its login, the reply to its own write is the only proof of it.
  if (!sameName(posted.author, context.host.login)) await run.ledger.batch([storeLogin(context.host, posted.author)]);
  return posted;
}

/** Anyone can copy a marker once it is posted, so the author must be Sluice or, until its login is known, a writer. */
async function findEarlier(
  { run, context, marker }: Attempt,
  conversation: Conversation,
): Promise<Comment | undefined> {
  const { login } = context.host;
  const marked = (await conversation.list()).filter(({ body }) => body.includes(marker));
  if (login !== '') return marked.find(({ author }) => sameName(author, login));
  return (await onlyTrusted(run, context, conversation, marked))[0];
}
