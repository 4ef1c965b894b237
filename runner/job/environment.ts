// A workspace's sandbox with its services up, in which the repository's commands run.
import { basename } from 'node:path';
import { MINUTE } from '../../src/protocol/duration.ts';
import { tail } from '../../src/protocol/text.ts';
import type { Excess, Resource } from '../sandbox/limits/rules.ts';
import { openSandbox } from '../sandbox/open.ts';
import type { Needs, Sandbox } from '../sandbox/sandbox.ts';
import { startServices } from '../sandbox/services.ts';
import { Failure } from '../system/failure.ts';
import { foldersIn } from '../workspace/folders.ts';
import type { RepoFiles } from '../workspace/repo-files.ts';
import { type Ran, runShell } from '../workspace/shell.ts';
import type { LogFile } from './log.ts';
import type { BuildOrder, WorkOrder } from './order.ts';
import { valuesOf } from './secrets.ts';

/** For one run of `setup`, `verify` or a proof, unless the stage's own limit is longer. */
const COMMAND_MS = 30 * MINUTE;

export interface Job<Order extends BuildOrder = BuildOrder> {
  order: Order;
  /** Null for triage. */
  files: RepoFiles | null;
  log: LogFile;
  signal: AbortSignal;
  /** Aborted, with the `Excess`, when any of its sandboxes passes a limit. */
  overLimit: AbortController;
}
export type AgentJob = Job<WorkOrder>;

export function commandsOf({ order: { spec }, files }: Job): Record<'setup' | 'verify', string | null> {
  return {
    setup: files && (spec.setup ?? files.config.setup ?? null),
    verify: files && (spec.verify ?? files.config.verify ?? null),
  };
}

export interface EnvironmentOptions {
  workspace: string;
  cleanupRecords: string;
  needs: Needs;
  readable: string[];
  /** The services already run where this sandbox can reach them. */
  hasServices?: boolean;
}

export class JobEnvironment {
  readonly sandbox: Sandbox;
  readonly #job: Job;

  static async open(job: Job, { workspace, hasServices, ...options }: EnvironmentOptions): Promise<JobEnvironment> {
    const { settings, stateDir, spec, folder } = job.order;
    const subject = spec.issue === null ? 'repo' : `issue-${spec.issue}`;
    const name = `sluice-${basename(spec.repo.name)}-${subject}-${basename(folder).slice(0, 8)}`;
    const sandbox = await openSandbox({ ...options, settings, folders: foldersIn(workspace), stateDir, name });
    sandbox.overLimit.addEventListener('abort', () => {
      const [message = ''] = sandbox.denials();
      job.overLimit.abort({ bound: sandbox.overLimit.reason as Resource, message } satisfies Excess);
    });
    try {
      if (!hasServices) await startServices(sandbox, job.files?.config.services ?? []);
    } catch (error) {
      await sandbox.close();
      throw sandbox.overLimit.aborted ? new Failure(`Its services did not start. ${sandbox.denials()[0]}`) : error;
    }
    return new JobEnvironment(job, sandbox);
  }

  private constructor(job: Job, sandbox: Sandbox) {
    this.#job = job;
    this.sandbox = sandbox;
  }

  async run(
    name: string,
    command: string,
    { signal = this.#job.signal, env }: { signal?: AbortSignal; env?: Record<string, string> } = {},
  ): Promise<Ran> {
    const { log, order, overLimit } = this.#job;
    log.line(`[sluice] ${name}: ${command}`);
    const limit = AbortSignal.timeout(Math.max(order.spec.timeoutMs, COMMAND_MS));
    const ran = await runShell(this.sandbox, command, {
      signal: AbortSignal.any([signal, limit, overLimit.signal]),
      env,
      onOutput: log.write,
    });
    log.line(`[sluice] ${name} ${ending(ran)}`);
    return ran;
  }

  setup(command: string): Promise<Ran> {
    return this.run('setup', command, { env: valuesOf(this.#job.order.settings.setup_env) });
  }

  /** The end of a failed command's output, and what the sandbox refused it. */
  explain(name: string, ran: Ran, limit: number): string {
    return [`${name} ${ending(ran)}:`, tail(ran.output.trim(), limit), ...this.sandbox.denials().slice(0, 3)].join(
      '\n',
    );
  }
}

const ending = ({ code }: Ran): string =>
  code === null ? 'was stopped' : code === 0 ? 'passed' : `failed with exit code ${code}`;
