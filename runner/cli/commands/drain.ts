import type { Command } from 'commander';
import { parseFlags } from '../config/flags.ts';
import { chooseScope, readSources } from '../config/resolve.ts';
import { examples, optionsOf } from '../command.ts';
import { addWorkFlags, DrainFlags, planOf, USUAL_POLL } from '../drain/plan.ts';

export function define(command: Command): void {
  command.description(`${command.summary()}. Unless \`every\` is set, it looks for changes every ${USUAL_POLL}.`);
  command.argument('[scope]', 'A scope of sluice.toml, if it has several');
  addWorkFlags(command, DrainFlags);
  examples(command, {
    'sluice drain --dry-run': "See what would be done in this folder's repository",
    'sluice drain --repo acme/api,acme/web --trust acme --max-parallel 4': 'Drain two repositories',
    'sluice drain --workflow gated --stage review.harness=codex --timeout 8h': 'Overnight, with Codex reviewing',
  });
  command.action(async (asked: string | undefined) => {
    const options = optionsOf(command);
    const flags = parseFlags(DrainFlags, options);
    const sources = await readSources(options);
    const plan = planOf(sources, chooseScope(sources, asked), flags);
    const { carryOut } = await import('../drain/session.ts');
    await carryOut(plan, options);
  });
}
