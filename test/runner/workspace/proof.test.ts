import { expect, test } from 'vitest';
import { clone } from '../../../runner/workspace/clone.ts';
import { prove } from '../../../runner/workspace/proof.ts';
import { runShell } from '../../../runner/workspace/shell.ts';
import { BRANCH, world } from './fixture.ts';

const TEST = 'my tests/[a].sh';

async function qa() {
  const { person, job } = world('put a.txt broken');
  person(`put a.txt fixed; put '${TEST}' 'grep fixed a.txt'; put always.sh true`, BRANCH);
  // The proof runs where the branch left the base, not on the base's tip.
  person('put a.txt "fixed otherwise"');
  const { checkout, sandbox, agent } = await job();
  const proof = (command, files, setup = 'true') =>
    prove(checkout, files, async (side) => {
      await clone(side);
      const ran = await runShell(sandbox, setup);
      return ran.code === 0 ? { ...(await runShell(sandbox, command)), step: 'proof' } : { ...ran, step: 'setup' };
    });
  return { agent, proof };
}

test('a proof runs on the commits, whatever the agent did to its clone', async () => {
  const { agent, proof } = await qa();
  await agent(`put '${TEST}' false; save; rm -rf .git; ln -s nowhere .git; put planted x`);
  expect(await proof(`test ! -e planted && sh '${TEST}'`, [`./${TEST}`])).toMatchObject({
    passesOnHead: true,
    failsOnBase: true,
  });
});

test('a test that always passes, always fails or cannot be set up proves nothing', async () => {
  const { proof } = await qa();
  expect(await proof('sh always.sh', ['always.sh'])).toMatchObject({ passesOnHead: true, failsOnBase: false });
  expect(await proof('false', [])).toMatchObject({ passesOnHead: false });
  expect(await proof(`sh '${TEST}'`, [TEST], 'grep fixed a.txt')).toMatchObject({
    failsOnBase: false,
    output: expect.stringContaining('On the base, setup failed'),
  });
  for (const path of ['../outside', '/a.txt', '.git/config', '*', '.', '--all', 'a\0b']) {
    expect(await proof('true', [path])).toMatchObject({
      passesOnHead: false,
      output: expect.stringContaining('not files of the commit'),
    });
  }
});
