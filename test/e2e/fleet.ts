// `serve` and its runners as separate processes, which a test can kill and start again.
import { readdirSync, readFileSync } from 'node:fs';
import { freePort } from '../support/gitea-server.ts';
import type { User } from '../support/user.ts';

export async function startFleet(user: User) {
  const port = String(await freePort());
  const url = `http://127.0.0.1:${port}`;

  async function member(args: string[], ready: RegExp, env = {}) {
    const self = {
      process: user.start(args, env),
      kill: () => self.process.signal('SIGKILL'),
      async restart() {
        await self.kill();
        self.process = user.start(args, env);
        await self.process.sees(ready);
      },
    };
    await self.process.sees(ready);
    return self;
  }

  const server = await member(['serve', '--port', port], /Serving/);
  const { client } = user.worker();
  return {
    url,
    server,
    client,
    scope: async () => (await client('status', {})).scopes[0]!,
    async addRunner(name: string, flags: string[], env = {}) {
      const { token } = await client('createToken', { name });
      return member(['runner', '--url', url, ...flags], /Taking jobs/, { SLUICE_RUNNER_TOKEN: token, ...env });
    },
  };
}

const ofProcess = (pid: number | string, file: string) => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
};

/** The processes that have anything to do with this user's folders. */
export const pidsOf = ({ home, stateDir }: User, program = '') =>
  readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid && ofProcess(pid, 'comm').includes(program))
    .filter((pid) =>
      [home, stateDir].some((path) => (ofProcess(pid, 'environ') + ofProcess(pid, 'cmdline')).includes(path)),
    );

export const processesOf = (user: User) => pidsOf(user).map((pid) => ofProcess(pid, 'cmdline').replaceAll('\0', ' '));

export const residentMb = (pid: number) => Number(/VmRSS:\s+(\d+)/.exec(ofProcess(pid, 'status'))![1]) / 1024;
