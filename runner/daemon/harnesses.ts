// Which harnesses this runner can use now.
import { MINUTE } from '../../src/protocol/duration.ts';
import { clip } from '../../src/protocol/text.ts';
import type { DirectorMode, HarnessName } from '../../src/protocol/vocabulary.ts';
import { Failure } from '../system/failure.ts';
import { installedHarnesses } from '../harness/provision.ts';
import type { ProbeReply } from '../job/order.ts';
import type { RunnerSettings } from '../system/settings.ts';

/** When a harness that named no reset time is tried again. */
const RECHECK_MS = 10 * MINUTE;

export interface Requirement {
  harness: HarnessName;
  mode: DirectorMode;
}

type Probe = (harness: HarnessName | null, mode: DirectorMode) => Promise<ProbeReply>;

export class Harnesses {
  readonly #ready = new Set<HarnessName>();
  readonly #paused = new Map<HarnessName, { reason: string; until: number }>();
  readonly #probe: Probe;
  readonly #say: (line: string) => void;

  constructor(probe: Probe, say: (line: string) => void) {
    this.#probe = probe;
    this.#say = say;
  }

  /** Throws unless the sandbox works, and every required harness, or with none required at least one. */
  async check(settings: RunnerSettings, required: Requirement[]): Promise<void> {
    const wanted =
      required.length > 0
        ? required
        : installedHarnesses(settings).map((harness) => ({ harness, mode: 'auto' }) as const);
    // Greeting --agent-command as an ACP agent would run it, so unless it is known to be one it is only looked for.
    const asTried = (harness: HarnessName): HarnessName =>
      harness === 'acp' && required.length === 0 ? 'command' : harness;
    const [sandbox, replies] = await Promise.all([
      this.#probe(null, 'auto'),
      Promise.all(
        wanted.map(async ({ harness, mode }) => ({ harness, reply: await this.#probe(asTried(harness), mode) })),
      ),
    ]);
    if (!sandbox.ready) throw new Failure(sandbox.problem, sandbox.exitCode);
    for (const { harness, reply } of replies) {
      if (reply.ready) this.#ready.add(harness);
      else if (required.length > 0) throw new Failure(reply.problem, reply.exitCode);
      else this.#paused.set(harness, { reason: reply.problem, until: Date.now() + RECHECK_MS });
    }
    if (this.#ready.size === 0 && !settings.triage_command) {
      const advice = 'No harness can run here. Install Claude Code or Codex and log in, or pass --agent-command.';
      throw new Failure([advice, ...this.notices].join('\n'));
    }
    for (const { harness, reply } of replies) {
      if (harness !== 'command' && harness !== 'acp')
        this.#say(`${harness}: ${reply.ready ? reply.note : reply.problem}`);
    }
  }

  get ready(): HarnessName[] {
    return [...this.#ready];
  }

  get notices(): string[] {
    return [...this.#paused].map(([harness, { reason }]) => clip(`${harness} is paused: ${reason}`, 1000));
  }

  pause(harness: HarnessName, reason: string, resetAt: number | null): void {
    // A reset time that has already passed is one that this machine's clock, or the provider, has wrong.
    const until =
      resetAt !== null && resetAt > Date.now() ? resetAt : Date.now() + (resetAt === null ? RECHECK_MS : MINUTE);
    this.#paused.set(harness, { reason, until });
    if (this.#ready.delete(harness))
      this.#say(`${harness} is paused until ${new Date(until).toLocaleString()}: ${reason}`);
  }

  /** Probes those whose pause is over. True if any can be used again. */
  async revive(): Promise<boolean> {
    const due = [...this.#paused].filter(([, { until }]) => until <= Date.now());
    let revived = false;
    for (const [harness, pause] of due) {
      pause.until = Date.now() + RECHECK_MS;
      const reply = await this.#probe(harness === 'acp' ? 'command' : harness, 'auto');
      if (!reply.ready) {
        pause.reason = reply.problem;
        continue;
      }
      this.#paused.delete(harness);
      this.#ready.add(harness);
      this.#say(`${harness} can be used again.`);
      revived = true;
    }
    return revived;
  }
}
