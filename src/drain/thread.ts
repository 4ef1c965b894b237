import { expiryOf, type Marked, mark } from '../backlog/markers.ts';
import { newCommands, rivalReservation } from '../backlog/thread.ts';
import type { RepoApi } from '../forge/forge.ts';
import type { Case } from '../ledger/cases.ts';
import { apply } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { trustedAmong } from './people.ts';

export interface Thread {
  trusted: Marked[];
  untrusted: Marked[];
}

export async function readThread(run: Invocation, subject: Case, api: RepoApi): Promise<Thread> {
  const { comments, number, flow } = subject.issue;
  const all = comments > 0 ? (await api.comments(number)).map(mark) : [];
  // Prose matters only when it is about to reach a prompt.
  const notes = flow.job === 'admitted' ? all : all.filter(({ kind }) => kind !== 'prose');
  const isTrusted = await trustedAmong(
    run,
    subject,
    api,
    notes.map(({ author }) => author),
  );
  return {
    trusted: notes.filter(({ author }) => isTrusted(author)),
    untrusted: notes.filter(({ author }) => !isTrusted(author)),
  };
}

/** Acts on trusted people's commands, and on a reservation that came before this ledger's. */
export async function heed(run: Invocation, subject: Case, api: RepoApi, { trusted }: Thread): Promise<void> {
  const { flow } = subject.issue;
  const said = [...trusted, ...(await commandsOnPull(run, subject, api))].toSorted((a, b) => a.id - b.id);
  const commands = newCommands(said, { ledger: subject.ledgerId, heard: flow.heard });
  // Only the last of each verb can matter, which bounds the work.
  const latest = commands.filter(
    (note) => note === commands.findLast((each) => each.command.kind === note.command.kind),
  );
  for (const { command, id, createdAt } of latest) {
    await apply(run, subject, { ...command, comment: { id, at: createdAt } });
  }

  const rival = subject.scope.force ? null : rivalReservation(trusted, subject.ledgerId, run.now);
  if (rival) await apply(run, subject, { kind: 'outreserved', by: rival.author, until: expiryOf(rival) });
}

async function commandsOnPull(run: Invocation, subject: Case, api: RepoApi): Promise<Marked[]> {
  const { pull, heard } = subject.issue.flow;
  if (pull?.state !== 'open') return [];
  const notes = (await api.comments(pull.number)).map(mark).filter(({ kind, id }) => kind === 'command' && id > heard);
  const isTrusted = await trustedAmong(
    run,
    subject,
    api,
    notes.map(({ author }) => author),
  );
  return notes.filter(({ author }) => isTrusted(author));
}
