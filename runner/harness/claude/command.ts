// How Claude Code is started.
import * as z from 'zod';
import { JsonProcess } from '../json-process.ts';
import type { Run } from '../limits.ts';

const START = ['claude', '--print', '--verbose', '--include-partial-messages', '--strict-mcp-config'];

/** Inside a sandbox these run without asking. `bypassPermissions` would be refused as root. */
const TOOLS = 'Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,Agent,Skill,WebFetch,WebSearch';
/** These end a turn with work still to come, or move the work out of the workspace. */
const UNWANTED = 'Monitor,ScheduleWakeup,CronCreate,Workflow,RemoteTrigger,EnterWorktree';

/**
 * Takes a subscription's token from the first line of stdin, and gives it to Claude Code on a descriptor that it reads
 * and closes. In a variable, the agent's shell would find it under /proc.
 */
const WITH_TOKEN = [
  'sh',
  '-c',
  'IFS= read -r token; CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR=3 exec "$@" 3<<END\n$token\nEND',
  'sh',
];

export async function startClaude(run: Run, session: string): Promise<JsonProcess> {
  const { expects } = run.task;
  const toolless = expects.kind === 'answer' && !expects.tools;
  const { CLAUDE_CODE_OAUTH_TOKEN: token, ...env } = run.login.env;
  // Even with no tools, `@path` in a message would attach that file.
  if (toolless) env.CLAUDE_CODE_DISABLE_ATTACHMENTS = '1';
  const child = await JsonProcess.start([...(token ? WITH_TOKEN : []), ...commandOf(run, session, toolless)], env, run);
  if (token) child.sendLine(token);
  return child;
}

function commandOf({ task, sandbox, enforcer }: Run, session: string, toolless: boolean): string[] {
  const { expects, limits } = task;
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
    // Its own prices may not be the user's.
    'max-budget-usd': enforcer.metered ? null : limits.usd,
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
