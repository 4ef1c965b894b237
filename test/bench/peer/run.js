// run.js REPOSITORY COMMAND COUNT: one agent after another, each on a branch of its own, with no sandbox.
import { run } from '@ai-hero/sandcastle';
import { noSandbox } from '@ai-hero/sandcastle/sandboxes/no-sandbox';

const [cwd, command, count] = process.argv.slice(2);
const agent = {
  name: 'scripted',
  env: {},
  captureSessions: false,
  buildPrintCommand: ({ prompt }) => ({ command, stdin: prompt }),
  parseStreamLine: () => [],
};
for (let n = 1; n <= Number(count); n++) {
  await run({
    agent,
    sandbox: noSandbox(),
    cwd,
    prompt: `Issue ${n}`,
    branchStrategy: { type: 'branch', branch: `issue-${n}` },
  });
}
