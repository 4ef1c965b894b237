// How Claude Code is started.
import * as z from 'zod';
import type { Run } from '../limits.ts';

const START = ['claude', '--print', '--verbose', '--include-partial-messages', '--strict-mcp-config'];

/** Inside a sandbox these run without asking. `bypassPermissions` would be refused as root. */
const TOOLS = 'Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,Agent,Skill,WebFetch,WebSearch';
/** These end a turn with work still to come, or move the work out of the workspace. */
const UNWANTED = 'Monitor,ScheduleWakeup,CronCreate,Workflow,RemoteTrigger,EnterWorktree';

export function claudeCommand({ task, sandbox }: Pick<Run, 'task' | 'sandbox'>, session: string): string[] {
  const { expects, limits } = task;
  const toolless = expects.kind === 'answer' && !expects.tools;
  const permissions = toolless
    ? { 'permission-mode': 'dontAsk', tools: '' }
    : sandbox.confines
      ? { 'permission-mode': 'dontAsk', allowedTools: TOOLS }
      : { 'permission-mode': 'auto' };
  const options = {
    'input-format': 'stream-json',
    'output-format': 'stream-json',
    // With `--strict-mcp-config`, this keeps out the branch's hooks and MCP servers.
    'setting-sources': 'user',
    [task.resume ? 'resume' : 'session-id']: session,
    'max-turns': limits.turns,
    'max-budget-usd': limits.usd,
    model: task.model,
    effort: task.effort,
    'json-schema':
      expects.kind === 'answer'
        ? JSON.stringify(z.toJSONSchema(expects.schema, { io: 'input', target: 'draft-7' }))
        : null,
    disallowedTools: UNWANTED,
    ...permissions,
  };
  return [
    ...START,
    ...Object.entries(options).flatMap(([name, value]) => (value === null ? [] : `--${name}=${value}`)),
  ];
}
