import type { Command } from 'commander';
import { actOnScope } from '../act.ts';
import { examples } from '../command.ts';

export function define(command: Command): void {
  actOnScope(command, 'resume', 'may start work again');
  examples(command, { 'sluice resume core': 'Go on after `sluice stop`, or after failures paused a repository' });
}
