// A job's process for a test to kill: it opens a sandbox and runs a script there.
import { openSandbox } from '../../../runner/sandbox/open.ts';
import type { SandboxOptions } from '../../../runner/sandbox/sandbox.ts';

const sandbox = await openSandbox(JSON.parse(process.env.OPTIONS ?? '') as SandboxOptions);
const agent = await sandbox.spawn(['sh', '-c', process.env.SCRIPT ?? '']);
agent.stdout.pipe(process.stdout);
