import type { HostOptions } from '../host/host.ts';
import { openForgejo } from './forgejo/forgejo.ts';
import { openGitHub } from './github/github.ts';
import type { Project, Tracker } from './tracker.ts';

/** Cheap, and does no I/O. */
export const openTracker = (options: HostOptions, project: Project): Tracker =>
  ({ github: openGitHub, forgejo: openForgejo })[options.kind](options, project);
