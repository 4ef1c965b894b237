// A real, throw-away Gitea process on a loopback port.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, copyFileSync, mkdtempSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const NOBODY = 65534;

const config = (dir: string, port: number) => `
RUN_MODE = prod
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
LFS_JWT_SECRET = ${randomBytes(32).toString('base64url')}
[database]
DB_TYPE = sqlite3
PATH = ${dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
LENGTH = 10000
BATCH_LENGTH = 1
[webhook]
ALLOWED_HOST_LIST = loopback
[git.config]
core.fsync = none
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`;

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

const openToAll = (path: string): boolean =>
  path === '/' || ((statSync(path).mode & 1) === 1 && openToAll(dirname(path)));

export async function startGiteaServer() {
  // Gitea refuses to run as root, and `nobody` must reach both its data and its binary.
  const asRoot = process.getuid?.() === 0;
  const dir = mkdtempSync(join(asRoot && !openToAll(tmpdir()) ? '/tmp' : tmpdir(), 'sluice-gitea-'));
  let binary = realpathSync(execFileSync('sh', ['-c', 'command -v gitea'], { encoding: 'utf8' }).trim());
  if (asRoot && !openToAll(binary)) copyFileSync(binary, (binary = join(dir, 'gitea')));
  const path = (process.env.PATH ?? '').split(':').filter((entry) => {
    return !asRoot || (statSync(entry, { throwIfNoEntry: false }) && openToAll(realpathSync(entry)));
  });

  const port = await freePort();
  const ini = join(dir, 'app.ini');
  writeFileSync(ini, config(dir, port));
  if (asRoot) for (const each of [dir, ini]) chownSync(each, NOBODY, NOBODY);

  const child = spawn(binary, ['--config', ini, 'web'], {
    cwd: dir,
    env: { PATH: path.join(':'), HOME: dir, USER: 'nobody' },
    stdio: ['ignore', 'pipe', 'pipe'],
    ...(asRoot && { uid: NOBODY, gid: NOBODY }),
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => (output = (output + text).slice(-4000)));
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);

  async function stop() {
    process.off('exit', kill);
    kill();
    await exited;
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  const origin = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + 120_000;
  while (!(await fetch(`${origin}/api/healthz`).catch(() => null))?.ok) {
    if (child.exitCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`Gitea did not start:\n${output}`);
    }
    await sleep(25);
  }
  return { origin, stop };
}
