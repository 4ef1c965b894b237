// The buttons that act. Their dialogs are popovers, which need no script.
import { type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import { issueName } from '../../protocol/display.ts';
import type { IssueView } from '../../protocol/views.ts';
import type { ActionName } from '../actions.ts';
import { Outside } from './basics.tsx';
import { Here } from './layout.tsx';

const Form: FC<PropsWithChildren<{ action: ActionName; target: string }>> = ({ action, target, children }) => (
  <form method="post" action="/actions">
    <input type="hidden" name="action" value={action} />
    <input type="hidden" name="target" value={target} />
    <input type="hidden" name="back" value={useContext(Here).path} />
    {children}
  </form>
);

const LABELS: Record<ActionName, string> = {
  retry: 'Retry',
  approve: 'Approve',
  cancel: 'Cancel',
  kick: 'Kick',
  stop: 'Stop',
  resume: 'Resume',
};

export const ScopeButton: FC<{ action: ActionName; scope: string; hint: string }> = ({ action, scope, hint }) => (
  <Form action={action} target={scope}>
    <button aria-label={`${LABELS[action]} ${scope}`} title={hint}>
      {LABELS[action]}
    </button>
  </Form>
);

const Dialog: FC<PropsWithChildren<{ action: ActionName; issue: IssueView }>> = ({ action, issue, children }) => {
  const id = `${action}-${issue.id}`;
  const name = `${LABELS[action]} ${issueName(issue)}`;
  return (
    <>
      <button id={`${id}-button`} type="button" popovertarget={id} aria-label={name}>
        {LABELS[action]}…
      </button>
      <div id={id} class="dialog" popover="auto" role="dialog" aria-label={name}>
        <Form action={action} target={`id:${issue.id}`}>
          <p>
            <strong>{name}</strong>
            <span class="muted">{issue.title}</span>
          </p>
          {children}
          <div class="buttons">
            <button type="button" popovertarget={id} popovertargetaction="hide">
              Back
            </button>
            <button class="primary">{action === 'cancel' ? 'Cancel the work' : LABELS[action]}</button>
          </div>
        </Form>
      </div>
    </>
  );
};

export const Retry: FC<{ issue: IssueView }> = ({ issue }) => (
  <Dialog action="retry" issue={issue}>
    <label>
      Guidance for the agent (optional)
      <textarea name="guidance" rows={5} maxlength={8000} autofocus />
    </label>
    <label class="check">
      <input type="checkbox" name="fresh" />
      Start fresh, without the earlier goal
    </label>
  </Dialog>
);

export const Approve: FC<{ issue: IssueView }> = ({ issue }) => (
  <Dialog action="approve" issue={issue}>
    <input type="hidden" name="revision" value={issue.revision} />
    {issue.state === 'surfaced' ? (
      <p>
        An agent with tools will act on this issue's text as it stands. <Outside url={issue.url}>Read it first</Outside>
      </p>
    ) : (
      <p>A change to protected paths will be pushed. {issue.plainReason}</p>
    )}
  </Dialog>
);

export const Cancel: FC<{ issue: IssueView }> = ({ issue }) => (
  <Dialog action="cancel" issue={issue}>
    <p>This ends its agent, if one is running, and parks the issue as blocked until someone retries it.</p>
  </Dialog>
);
