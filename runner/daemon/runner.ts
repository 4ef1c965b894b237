// The runner: checks the machine, then runs its loop.
import { connect, type Connection } from '../system/client.ts';
import { EXIT, Failure } from '../system/failure.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { Harnesses, type Requirement } from './harnesses.ts';
import { RunnerStore } from './store.ts';
import { RunnerLoop } from './loop.ts';
import { isWithheld, runProbe } from './spawn.ts';

export interface RunnerOptions {
  stateDir: string;
  /** `local` under drain, else the runner's token. */
  identity: string;
  settings: RunnerSettings;
  slots: number;
  owners: string[];
  /** By the name of the variable. */
  gitTokens: Record<string, string>;
  required: Requirement[];
  say: (line: string) => void;
}

export interface Runner {
  /** Settles after `finish`, `cancel` or `detach`; with `once`, also when there is nothing left to take. */
  run(connection: Connection, options?: { once?: boolean }): Promise<void>;
  /** Takes no more jobs. Running ones end and are reported. */
  finish(): void;
  /** Ends running jobs now. Their issues go back to the queue. */
  cancel(): void;
  /** Leaves running jobs for the next runner to adopt. */
  detach(): void;
}

export async function openRunner(options: RunnerOptions): Promise<Runner> {
  const { settings, slots, owners, gitTokens, say } = options;
  const store = new RunnerStore(options.stateDir, options.identity);
  const ownSecrets = [process.env.SLUICE_ADMIN_TOKEN, process.env.SLUICE_WEBHOOK_SECRET, ...Object.values(gitTokens)];
  const withheld = ownSecrets.filter((secret) => secret !== undefined && secret !== '').map(String);
  const refused = [...settings.pass_env, ...settings.setup_env].find((name) => isWithheld(name, withheld));
  if (refused)
    throw new Failure(
      `${refused} holds a forge or Sluice credential, which no sandbox is given. Use a token of its own.`,
      EXIT.usage,
    );
  const harnesses = new Harnesses(
    (harness, mode) => runProbe({ kind: 'probe', harness, mode, settings, stateDir: store.stateDir }, withheld),
    say,
  );
  await harnesses.check(settings, options.required);

  let loop: RunnerLoop | null = null;
  let early: 'finish' | 'cancel' | 'detach' | null = null;
  const request = (what: NonNullable<typeof early>) => (): void => {
    early = what;
    loop?.[what]();
  };
  return {
    async run(connection, { once = false } = {}) {
      withheld.push(connection.token);
      loop = new RunnerLoop(
        { client: connect(connection), store, settings, owners, gitTokens, withheld, say },
        { connection, harnesses, slots, once },
      );
      if (early) loop[early]();
      await loop.ended.finally(store.release);
    },
    finish: request('finish'),
    cancel: request('cancel'),
    detach: request('detach'),
  };
}
