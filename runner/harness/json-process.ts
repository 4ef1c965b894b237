// A harness's process that speaks one JSON message per line.
import { setTimeout as sleep } from 'node:timers/promises';
import type { SandboxProcess } from '../sandbox/sandbox.ts';
import { jsonOf } from '../system/json.ts';
import { linesOf } from './lines.ts';
import { exitText, stderrTail, NOT_FOUND } from './process.ts';
import { paused } from './refusals.ts';
import { Halt, type Run } from './limits.ts';

/** How long a harness gets to wind up by itself. */
const GRACE_MS = 3000;

/** Waits for `work`, but no longer than `GRACE_MS`. */
export const briefly = (work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work, sleep(GRACE_MS, null, { ref: false })]);

export class JsonProcess {
  readonly #child: SandboxProcess;
  readonly #run: Run;
  readonly #lines: AsyncGenerator<string, void>;
  readonly #stderrTail: Promise<string>;

  static async start(command: string[], env: Record<string, string>, run: Run): Promise<JsonProcess> {
    if (run.login.problem) throw new Halt(paused(run.login.problem));
    return new JsonProcess(await run.sandbox.spawn(command, { env: { ...run.task.env, ...env } }), run);
  }

  private constructor(child: SandboxProcess, run: Run) {
    this.#child = child;
    this.#run = run;
    this.#lines = linesOf(child.stdout);
    this.#stderrTail = stderrTail(child, run.log.raw).catch(String);
  }

  send(message: unknown): void {
    this.sendLine(JSON.stringify(message));
  }

  sendLine(line: string): void {
    this.#child.stdin.write(`${line}\n`);
  }

  /** The next message, which is logged unless it `isNoise`. Throws `Halt` once the process has ended. */
  async read(isNoise: (line: string) => boolean = () => false): Promise<unknown> {
    for (;;) {
      const { done, value: line } = await this.#lines.next();
      if (done) throw await this.#death();
      this.#run.enforcer.resetSilence();
      if (!isNoise(line)) this.#run.log.raw(line);
      const message = line.startsWith('{') ? jsonOf(line) : undefined;
      if (message) return message;
    }
  }

  /** Lets the process save its state and exit, then ends whatever is left of its tree. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    const drained = this.#drain();
    if (!this.#run.enforcer.signal.aborted) await briefly(drained);
    await this.#child.stop();
  }

  /** For a process with nothing to save. */
  stop(): Promise<void> {
    void this.#drain();
    return this.#child.stop();
  }

  async #drain(): Promise<void> {
    try {
      for (;;) await this.read();
    } catch {
      // Reading ends by throwing.
    }
  }

  async #death(): Promise<Halt> {
    const { harness } = this.#run.task;
    const [exit, words] = await Promise.all([this.#child.exit, this.#stderrTail]);
    if (exit.code === NOT_FOUND) {
      const where = this.#run.settings.sandbox === 'container' ? "in the sandbox's image" : "on the runner's PATH";
      return new Halt(paused(`${harness} was not found. Install it ${where}, or choose another --harness.`));
    }
    return new Halt({ kind: 'crashed', reason: `${harness} ended early (${exitText(exit)})${words && `: ${words}`}` });
  }
}

/** Runs a handshake, and leaves no process behind if it fails. */
export async function orClose<T>(child: Pick<JsonProcess, 'close'>, handshake: Promise<T>): Promise<T> {
  try {
    return await handshake;
  } catch (error) {
    await child.close();
    throw error;
  }
}
