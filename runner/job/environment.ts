// A workspace made ready for work: its sandbox open, its services up, and `setup` run.
import { basename, join } from 'node:path';
import { MINUTE } from '../../src/protocol/duration.ts';
import { tail } from '../../src/protocol/text.ts';
import { Failure } from '../system/failure.ts';
import { openSandbox } from '../sandbox/open.ts';
import type { Folders, Needs, Sandbox } from '../sandbox/sandbox.ts';
import { startServices } from '../sandbox/services.ts';
import { valuesOf } from './secrets.ts';
import { borrowedObjects } from '../workspace/clone.ts';
import type { RepoFiles } from '../workspace/repo-files.ts';
import { type Ran, runShell } from '../workspace/shell.ts';
import { filesOf } from './journal.ts';
import type { LogFile } from './log.ts';
import type { WorkOrder } from './order.ts';

/** For one run of `setup`, `verify` or a proof, unless the stage's own limit is longer. */
const COMMAND_MS = 30 * MINUTE;

export const foldersIn = (workspace: string): Folders => ({
  repo: join(workspace, 'repo'),
  home: join(workspace, 'home'),
  tmp: join(workspace, 'tmp'),
});

export interface Job {
  order: WorkOrder;
  /** Null for triage. */
  files: RepoFiles | null;
  log: LogFile;
  signal: AbortSignal;
}

export class JobEnvironment {
  readonly sandbox: Sandbox;
  readonly setupCommand: string | null;
  readonly verifyCommand: string | null;
  readonly #job: Job;

  static async open(job: Job, folders: Folders, needs: Needs): Promise<JobEnvironment> {
    const { settings, stateDir, spec, source, folder } = job.order;
    const subject = spec.issue === null ? 'triage' : `issue-${spec.issue}`;
    const sandbox = await openSandbox({
      settings,
      folders,
      needs,
      stateDir,
      readable: source ? [borrowedObjects(source.mirror)] : [],
      name: `sluice-${basename(spec.repo.name)}-${subject}-${basename(folder).slice(0, 8)}`,
      cleanupRecords: filesOf(folder).cleanupRecords,
    });
    try {
      await startServices(sandbox, job.files?.config.services ?? []);
    } catch (error) {
      await sandbox.close();
      throw error;
    }
    return new JobEnvironment(job, sandbox);
  }

  private constructor(job: Job, sandbox: Sandbox) {
    const { files, order } = job;
    this.#job = job;
    this.sandbox = sandbox;
    this.setupCommand = files && (order.spec.setup ?? files.config.setup ?? null);
    this.verifyCommand = files && (order.spec.verify ?? files.config.verify ?? null);
  }

  async run(
    name: string,
    command: string,
    { signal = this.#job.signal, env }: { signal?: AbortSignal; env?: Record<string, string> } = {},
  ): Promise<Ran> {
    const { log, order } = this.#job;
    log.line(`[sluice] ${name}: ${command}`);
    const limit = AbortSignal.timeout(Math.max(order.spec.timeoutMs, COMMAND_MS));
    const ran = await runShell(this.sandbox, command, {
      signal: AbortSignal.any([signal, limit]),
      env,
      onOutput: log.write,
    });
    log.line(`[sluice] ${name} ${ending(ran)}`);
    return ran;
  }

  setup(): Promise<Ran> {
    if (!this.setupCommand) return Promise.resolve({ code: 0, output: '' });
    return this.run('setup', this.setupCommand, { env: valuesOf(this.#job.order.settings.setup_env) });
  }

  /** The end of a failed command's output, and what the sandbox refused it. */
  explain(name: string, ran: Ran, limit: number): string {
    return [`${name} ${ending(ran)}:`, tail(ran.output.trim(), limit), ...this.sandbox.denials().slice(0, 3)].join(
      '\n',
    );
  }

  async requireSetup(): Promise<void> {
    const ran = await this.setup();
    if (ran.code !== 0) throw new Failure(this.explain('setup', ran, 800));
  }
}

const ending = ({ code }: Ran): string =>
  code === null ? 'was stopped' : code === 0 ? 'passed' : `failed with exit code ${code}`;
