import { join } from 'node:path';
import type { Folders } from '../sandbox/sandbox.ts';

export const foldersIn = (workspace: string): Folders => ({
  repo: join(workspace, 'repo'),
  home: join(workspace, 'home'),
  tmp: join(workspace, 'tmp'),
});

/** Where a job's fresh clones are made. Its path is as long as the workspace's, so that one snapshot fits both. */
export const checkWorkspaceOf = (workspace: string): string => `${workspace.slice(0, -5)}check`;
