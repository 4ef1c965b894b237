// `npm run demo`: the real command, Worker, runner and sandbox, with stand-ins for GitHub and for the agent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { SLUICE_BIN } from '../../runner/system/assets.ts';
import { EXIT } from '../../runner/system/failure.ts';
import { startAgents } from '../support/agents.ts';
import { startGitHub } from '../support/github/index.ts';
import { newUser } from '../support/user.ts';
import { BACKLOG, FILES } from './sample.ts';

console.log(`This is a demo. GitHub is a stand-in on this machine, and the agent is a script: no account, no model.
The Worker, the runner, the sandbox, git and the repository's tests are real.
`);

// The terminal sends Ctrl-C to the drain too. This process outlives it, to clean up.
let interrupted = false;
process.on('SIGINT', () => (interrupted = true));

const github = await startGitHub({ validate: false });
const agents = await startAgents(({ issue }) => BACKLOG[issue - 1]?.agent ?? 'exit 1');
const user = newUser();
try {
  const repo = await github.createRepo({ name: 'pantry', files: FILES });
  for (const issue of BACKLOG) await repo.openIssue(issue);

  // With `--select all` the stranger's issue, which has no label, gets as far as the trust gate.
  const args = ['drain', '--repo', repo.url, '--forge', 'github', '--select', 'all', ...agents.flags];
  const { PATH, TERM, NO_COLOR, TMPDIR } = process.env;
  const drain = spawn(process.execPath, [SLUICE_BIN, ...args, ...process.argv.slice(2)], {
    cwd: user.folder,
    env: { PATH, TERM, NO_COLOR, TMPDIR, HOME: user.home, SLUICE_STATE_DIR: user.stateDir, ...github.env },
    stdio: 'inherit',
  });
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => drain.kill(signal));
  if (interrupted) drain.kill();
  const [code] = await once(drain, 'exit');

  // One issue is meant to end parked.
  process.exitCode = code === EXIT.parked ? EXIT.ok : (code ?? EXIT.couldNotRun);
} finally {
  await user.close();
  agents.close();
  await github.stop();
}
console.log(`
That was the demo, and its repository and ledger are gone. To see what Sluice would do with a real backlog:
  npm start -- --repo owner/name --dry-run`);
