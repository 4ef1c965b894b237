import type { Command } from 'commander';
import { actOnScope } from '../act.ts';
import { examples } from '../command.ts';

export function define(command: Command): void {
  actOnScope(command, 'stop', 'is stopped: running stages finish, and no more start until `sluice resume`');
  examples(command, { 'sluice stop core': 'End the run without losing the work in progress' });
}
