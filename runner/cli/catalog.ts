// To add a command, write commands/NAME.ts with a `define` function and list it here.
import type { Command } from 'commander';

interface Entry {
  name: string;
  summary: string;
  /** Called only for the command that was asked for, which keeps start-up short. */
  load: () => Promise<{ define: (command: Command) => void }>;
}

const entry = (name: string, summary: string, load: Entry['load']): Entry => ({ name, summary, load });

export const CATALOG: Record<string, Entry[]> = {
  Work: [
    entry('drain', 'Work until the headless lane is drained', () => import('./commands/drain.ts')),
    entry('run', 'Work on the named issues, whatever their lane', () => import('./commands/run.ts')),
    entry('serve', 'Run the Worker alone, for runners to join', () => import('./commands/serve.ts')),
    entry('runner', 'Pull jobs from a Worker and run them here', () => import('./commands/runner.ts')),
  ],
  Read: [
    entry('status', 'Show totals, running agents, spend and problems', () => import('./commands/status.ts')),
    entry('queue', 'List the backlog in rank order', () => import('./commands/queue.ts')),
    entry('show', "Show one issue's history", () => import('./commands/show.ts')),
    entry('logs', "Print the output of an issue's agents", () => import('./commands/logs.ts')),
    entry('export', 'Write the audit log as JSON Lines or CSV', () => import('./commands/export.ts')),
  ],
  Act: [
    entry('kick', 'Look for changes on the forge now', () => import('./commands/kick.ts')),
    entry('retry', 'Queue parked issues again', () => import('./commands/retry.ts')),
    entry('cancel', 'End the work on issues and park them', () => import('./commands/cancel.ts')),
    entry('approve', "Approve a stranger's issue or a protected change", () => import('./commands/approve.ts')),
    entry('stop', 'Let running stages finish, and start no more', () => import('./commands/stop.ts')),
    entry('resume', 'Start work again after a stop or a pause', () => import('./commands/resume.ts')),
  ],
  'Set up': [
    entry('init', 'Write sluice.toml and create the labels', () => import('./commands/init.ts')),
    entry('doctor', 'Check every prerequisite, and name each fix', () => import('./commands/doctor.ts')),
    entry('deploy', 'Put the Worker on Cloudflare, or upgrade it there', () => import('./commands/deploy.ts')),
    entry('apply', 'Check sluice.toml and send it to the Worker', () => import('./commands/apply.ts')),
    entry('token', 'Create, list and revoke runner tokens', () => import('./commands/token.ts')),
    entry('mcp', 'Serve the read and act commands to an agent', () => import('./commands/mcp.ts')),
  ],
};
