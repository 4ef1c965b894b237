import type { Command } from 'commander';
import { actOnScope } from '../act.ts';
import { examples } from '../command.ts';

export function define(command: Command): void {
  actOnScope(command, 'kick', 'is due for a refresh now');
  examples(command, { 'sluice kick core': 'Pick up a label that was just added, without waiting for the next poll' });
}
