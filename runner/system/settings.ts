// How a machine is exposed. These are the runner's own settings (`[runner]`, or flags), never the Worker's.
import * as z from 'zod';
import { bytesOf, MIB } from './size.ts';

const Text = z.string().trim().min(1);
const Size = Text.refine((size) => !Number.isNaN(bytesOf(size)), 'expected a size such as 512m or 8g').refine(
  (size) => !(bytesOf(size) > 0 && bytesOf(size) < MIB),
  'that is under a megabyte; give it a unit, as in 512m or 8g',
);
const Variables = z.array(z.string().regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable'));

export const RunnerSettings = z.strictObject({
  slots: z.int().positive().max(1000).optional().describe("Agents at once: 2, or under drain the scope's max_parallel"),
  tag: z.array(Text).default([]).describe('Tags that a scope can ask for'),
  sandbox: z.enum(['host', 'container', 'none']).default('host').describe('What confines the agent'),
  image: Text.default('localhost/sluice-agent').describe('The image of the container sandbox'),
  engine: z.enum(['docker', 'podman']).optional().describe('The container engine; by default the one installed'),
  memory: Size.default('8g').describe('The memory that a job may use; 0 for no limit'),
  processes: z.int().min(64).default(4096).describe('The processes and threads that a job may have at once'),
  disk: Size.default('50g').describe('The disk space that a job may use; 0 for no limit'),
  agent_command: Text.optional().describe('The shell command of the command and acp harnesses'),
  triage_command: Text.optional().describe('Your own triage tool, run in place of the harness'),
  allow_host: z.array(Text).default([]).describe('More hosts that the sandbox may reach'),
  allow_read: z.array(Text).default([]).describe('More paths that the sandbox may read'),
  pass_env: Variables.default([]).describe('More environment variables that the sandbox may see'),
  setup_env: Variables.default([]).describe('Environment variables seen by setup only'),
  sign: z.enum(['ssh', 'gpg']).optional().describe('Sign commits before they are pushed'),
  signing_key: Text.optional().describe("The key to sign with; by default git's user.signingkey"),
});
export type RunnerSettings = z.infer<typeof RunnerSettings>;
