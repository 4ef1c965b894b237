import type { Handlers } from './handler.ts';
import { historyHandlers } from './history.ts';
import { issueHandlers } from './issues.ts';
import { jobHandlers } from './jobs.ts';
import { scopeHandlers } from './scopes.ts';
import { setupHandlers } from './setup.ts';
import { statusHandlers } from './status.ts';
import { tokenHandlers } from './tokens.ts';

/** Every operation. The HTTP routes and the dashboard both call these. */
export const handlers: Handlers = {
  ...scopeHandlers,
  ...statusHandlers,
  ...issueHandlers,
  ...historyHandlers,
  ...tokenHandlers,
  ...setupHandlers,
  ...jobHandlers,
};
