// What the supervisor and the process that runs miniflare say to each other. Both are of one build.
import type { Manifest } from '../manifest.ts';
import type { Paths } from './state.ts';

export interface Program {
  /** The Worker, as one file. */
  bundle: string;
  /** The folder of its SQL migrations. */
  migrations: string;
}

export interface Plan {
  paths: Paths;
  manifest: Manifest;
  program: Program;
  secrets: Record<string, string>;
  passive: boolean;
}

export type ChildMessage = { ready: { port: number } } | { failed: string } | { workerd: number };
