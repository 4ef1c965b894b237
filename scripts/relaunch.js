// The `sluice` command on an old Node: runs it again on a new one, passing signals down and the exit status up.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const launcher = fileURLToPath(new URL('launch.sh', import.meta.url));
const child = spawn('/bin/sh', [launcher, 'relaunch', ...process.argv.slice(2)], { stdio: 'inherit' });

for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP']))
  process.on(signal, () => child.kill(signal));

child.on('exit', (code, signal) => {
  if (signal === null) process.exit(code);
  process.removeAllListeners(signal).kill(process.pid, signal);
});
