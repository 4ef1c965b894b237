// Whether a stranger's text may reach an agent.
import { SECOND } from '../protocol/duration.ts';
import { NEEDS_APPROVAL_LABEL } from '../protocol/labels.ts';
import type { Settings } from '../protocol/settings.ts';
import { sameName } from '../protocol/text.ts';
import { means } from './lanes.ts';
import type { ReasonOf } from '../protocol/reasons.ts';
import type { Comment } from './issue.ts';
import type { Marked } from './markers.ts';

export interface Approval {
  /** Of the title and body that were approved. */
  digest: string;
  at: number;
  proven: boolean;
}

interface Labelling {
  label: string;
  by: string;
  at: number;
}

/** When a person put the issue in the headless lane. Who they are is the caller's to check. */
export function headlessLabellings(history: Labelling[], settings: Settings): Labelling[] {
  return history.filter(
    ({ label }) => means(label, 'headless', settings.labels) && !sameName(label, NEEDS_APPROVAL_LABEL),
  );
}

interface TextHistory {
  createdAt: number;
  updatedAt: number;
  /** The last edit of the title or body, where the forge tells. */
  editedAt: number | null;
  /** The issue's `updatedAt` when the ledger first saw this text in this lane. */
  textSeenAt: number;
}

/** Whether today's text can be shown to be the text that stood at `at`. */
function stoodAt({ createdAt, updatedAt, editedAt, textSeenAt }: TextHistory, at: number): boolean {
  if (editedAt !== null) return editedAt <= createdAt || editedAt < at;
  // Having seen this text before `at` proves nothing: the author may have changed it, and put it back since.
  return updatedAt <= at || textSeenAt === at;
}

export interface Evidence {
  digest: string;
  text: TextHistory;
  /** An approval that the ledger already has. */
  known: Approval | null;
  /** When trusted people added the headless label. */
  labelledAt: number[];
  trusted: Marked[];
  untrusted: Comment[];
}

export type Judgement =
  { approval: Approval; covered: Comment[] } | { approval: null; why: ReasonOf<'needs-approval'>['why'] };

export function judge({ digest, text, known, labelledAt, trusted, untrusted }: Evidence): Judgement {
  const commands = trusted.filter((note) => note.kind === 'command' && note.command.kind === 'approve');
  const acts = [...labelledAt, ...commands.map((note) => note.createdAt)];
  if (acts.length === 0 && !known) return { approval: null, why: 'stranger' };

  // An approval from the command line names the text by its digest, so an edit in the same second cannot pass for it.
  const stands = known?.digest === digest && (known.proven || stoodAt(text, known.at + SECOND));
  const valid = [...acts.filter((at) => stoodAt(text, at)), ...(stands ? [known.at] : [])];
  if (valid.length === 0) return { approval: null, why: 'text-changed' };

  const at = Math.max(...valid);
  // Forges keep whole seconds, so a comment from the approval's own second may have come after it.
  const covered = untrusted.filter((note) => note.createdAt + SECOND <= at);
  if (covered.some((note) => note.updatedAt > at)) return { approval: null, why: 'comment-edited' };
  return { approval: { digest, at, proven: true }, covered };
}
