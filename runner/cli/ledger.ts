import { existsSync } from 'node:fs';
import { pathsIn } from './embedded/state.ts';

export const hasLedger = (stateDir: string): boolean => existsSync(pathsIn(stateDir).storage);

/** Names the token's file, never the token: this line ends up in logs. */
export const dashboardLine = (url: string, stateDir: string): string =>
  `Dashboard: ${url} (log in with the token in ${pathsIn(stateDir).adminToken})`;
