// How the ACP agents differ from one another.
import type { Task } from '../harness.ts';
import type { AgentName } from '../agent.ts';

export type AcpName = Exclude<AgentName, 'claude' | 'codex'>;

interface Profile {
  /** Null for `acp`, which runs the runner's `agent_command`. */
  command: string[] | null;
  /** The variable that chooses the model. Without one, the session's own option does. */
  modelVariable?: string;
  /** Where a branch can give the agent hooks, plugins or MCP servers. */
  branchConfig: string[];
  /** The protocol has usage count the whole session, but these agents count each prompt. */
  usagePerPrompt?: true;
  /** A provider's error that is passed off as the agent's own closing words. */
  spokenError?: RegExp;
}

export const PROFILES: Record<AcpName, Profile> = {
  goose: {
    // goose takes its PATH from a login shell, whose profile in the scratch home restores this one.
    command: ['sh', '-c', 'SANDBOX_PATH=$PATH exec goose acp --with-builtin developer'],
    modelVariable: 'GOOSE_MODEL',
    branchConfig: ['.agents/plugins', '.config/goose', '.goose'],
    usagePerPrompt: true,
    spokenError: /(?:Ran into this error: |Network error: )([^]*)\n\nPlease (?:retry|resend) [^\n]*$/,
  },
  opencode: {
    command: ['opencode', 'acp'],
    branchConfig: ['.opencode', 'opencode.json', 'opencode.jsonc'],
    usagePerPrompt: true,
  },
  gemini: { command: ['gemini', '--acp'], modelVariable: 'GEMINI_MODEL', branchConfig: ['.gemini'] },
  acp: { command: null, branchConfig: [] },
};

export function modelEnv(name: AcpName, { model }: Task): Record<string, string> {
  const variable = PROFILES[name].modelVariable;
  return variable && model ? { [variable]: model } : {};
}
