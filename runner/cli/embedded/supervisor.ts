// Miniflare exits its process on a signal, and workerd dies of the terminal's Ctrl-C. So both run in a session of
// their own, under a child (main.ts) that ends as soon as its channel to this process closes.
import { type ChildProcess, fork } from 'node:child_process';
import { closeSync, openSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../src/protocol/duration.ts';
import { COMPILE_CACHE, EMBEDDED_BUNDLE } from '../../system/assets.ts';
import { Failure } from '../../system/failure.ts';
import { writePrivately } from '../../system/files.ts';
import { endTree, identify, Identity } from '../../system/processes.ts';
import type { ChildMessage, Plan } from './plan.ts';
import { readRecord } from './state.ts';

const RESTART_DELAY_MS = SECOND;

interface Running {
  child: ChildProcess;
  port: Promise<number>;
  exited: Promise<void>;
}

export class Supervisor {
  readonly #plan: Plan;
  #running: Promise<Running> | undefined;
  #stopped = false;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  /** The Worker's own port on loopback, once it is ready. Starts it if it is not running. */
  async port(): Promise<number> {
    if (this.#stopped) throw new Failure('The embedded Worker has stopped.');
    this.#running ??= this.#launch();
    return (await this.#running).port;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    const running = await this.#running?.catch(() => undefined);
    if (running?.child.connected) running.child.disconnect();
    await running?.exited;
    await this.#endWorkerd();
  }

  async #launch(): Promise<Running> {
    const { paths } = this.#plan;
    await this.#endWorkerd();
    const log = openSync(paths.log, 'a', 0o600);
    const child = fork(EMBEDDED_BUNDLE, {
      cwd: paths.folder,
      detached: true,
      execArgv: [],
      env: { ...process.env, NODE_COMPILE_CACHE: COMPILE_CACHE },
      stdio: ['ignore', log, log, 'ipc'],
    });
    closeSync(log);

    const { promise: port, resolve, reject } = Promise.withResolvers<number>();
    child.on('message', (report: ChildMessage) => {
      if ('workerd' in report) writePrivately(paths.workerd, JSON.stringify(identify(report.workerd) ?? null));
      else if ('ready' in report) resolve(report.ready.port);
      else reject(new Failure(report.failed));
    });
    const exited = new Promise<void>((ended) => child.once('exit', () => ended()).on('error', () => ended()));
    void exited.then(() => {
      reject(new Failure(`The embedded Worker ended while it was starting. See ${paths.log}`));
      return this.#restart();
    });
    child.send(this.#plan);
    return { child, port, exited };
  }

  /** Does not wait for a request, since the timer must go on. A failure is in the log, and leads back here. */
  async #restart(): Promise<void> {
    await sleep(RESTART_DELAY_MS, undefined, { ref: false });
    this.#running = undefined;
    await this.port().catch(() => {});
  }

  /** workerd outlives a kill -9 of its parent, and would go on writing to the ledger. */
  async #endWorkerd(): Promise<void> {
    const workerd = readRecord(this.#plan.paths.workerd, Identity);
    if (workerd) await endTree(workerd, 0);
    rmSync(this.#plan.paths.workerd, { force: true });
  }
}
