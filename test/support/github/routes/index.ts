import { accountRoutes } from './accounts.ts';
import { checkRoutes } from './checks.ts';
import { issueRoutes } from './issues.ts';
import { pullRoutes } from './pulls.ts';

export const routes = { ...accountRoutes, ...issueRoutes, ...pullRoutes, ...checkRoutes };
