// The runner: checks the machine, then works one shift.
import { connect, type Connection } from '../client.ts';
import { EXIT, Failure } from '../failure.ts';
import type { RunnerSettings } from '../settings.ts';
import { Harnesses, type Requirement } from './harnesses.ts';
import { Home } from './home.ts';
import { Shift } from './shift.ts';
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
  const home = new Home(options.stateDir, options.identity);
  const ownSecrets = [process.env.SLUICE_ADMIN_TOKEN, process.env.SLUICE_WEBHOOK_SECRET, ...Object.values(gitTokens)];
  const withheld = ownSecrets.filter((secret) => secret !== undefined && secret !== '').map(String);
  const refused = [...settings.pass_env, ...settings.setup_env].find((name) => isWithheld(name, withheld));
  if (refused)
    throw new Failure(
      `${refused} holds a forge or Sluice credential, which no sandbox is given. Use a token of its own.`,
      EXIT.usage,
    );
  const harnesses = new Harnesses(
    (harness, mode) => runProbe({ kind: 'probe', harness, mode, settings, stateDir: home.stateDir }, withheld),
    say,
  );
  await harnesses.check(settings, options.required);

  let shift: Shift | null = null;
  let early: 'finish' | 'cancel' | 'detach' | null = null;
  const request = (what: NonNullable<typeof early>) => (): void => {
    early = what;
    shift?.[what]();
  };
  return {
    async run(connection, { once = false } = {}) {
      withheld.push(connection.token);
      shift = new Shift(
        { client: connect(connection), home, settings, owners, gitTokens, withheld, say },
        { connection, harnesses, slots, once },
      );
      if (early) shift[early]();
      await shift.ended.finally(home.release);
    },
    finish: request('finish'),
    cancel: request('cancel'),
    detach: request('detach'),
  };
}
