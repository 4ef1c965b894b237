import type { HostOptions } from '../host/host.ts';
import type { Forge } from './forge.ts';
import { openForgejo } from './forgejo/forgejo.ts';
import { openGitHub } from './github/github.ts';

/** Cheap, and does no I/O. */
export const openForge = (options: HostOptions): Forge =>
  options.kind === 'github' ? openGitHub(options) : openForgejo(options);
