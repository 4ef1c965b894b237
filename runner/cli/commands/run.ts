import type { Command } from 'commander';
import { parseFlags } from '../config/flags.ts';
import { readSources } from '../config/resolve.ts';
import { resolveTargets } from '../config/targets.ts';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { addWorkFlags, planOf, RunFlags } from '../drain/plan.ts';

export function define(command: Command): void {
  command
    .argument('<issues...>', ISSUE_FORMS)
    .option('--scope <name>', 'The scope whose settings apply; by default the one that has the issues');
  addWorkFlags(command, RunFlags);
  examples(command, {
    'sluice run 12': "Work on one issue of this folder's repository, and follow the agent",
    'sluice run acme/api#12 acme/web#7 --trust acme --driver codex': 'Work on two issues with Codex',
  });
  command.action(async (issues: string[], { scope: asked }: { scope?: string }) => {
    const options = optionsOf(command);
    const flags = parseFlags(RunFlags, options);
    const sources = await readSources(options);
    const { scope, repos, only } = resolveTargets(sources, issues, asked);
    sources.flags.scope.repos = repos;
    const plan = planOf(sources, scope, flags, only);
    const { carryOut } = await import('../drain/session.ts');
    await carryOut(plan, options);
  });
}
