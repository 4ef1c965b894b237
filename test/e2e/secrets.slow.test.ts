// What an agent can do with a secret that it was given, and where that must not arrive.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { done, writes } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { backlog, numbers, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

/** Long enough for `base64` to wrap it. */
const KEY = `dummy-${'Zq7Xw9Kp2Lm4Tn8Rv6Yb3Hc5Jd1Gf0Ns'.repeat(3)}`;
const PRINT = 'printenv REGISTRY_KEY';

test('a secret that an agent encodes reaches no commit, pull request, comment or log', async () => {
  const scripts = [
    `${writes('fix.txt', 'Fixed.')}; echo "WARD-OUTCOME: done - $(${PRINT} | base64)"`,
    `${PRINT} | base64 >key.txt; ${done()}`,
    `${PRINT} | od -An -tx1 >key.txt; ${done()}`,
    `echo '*.gz filter=lfs diff=lfs merge=lfs -text' >.gitattributes; ${PRINT} | gzip >key.gz; ${done()}`,
  ];
  const repo = await backlog(forge, scripts.length);
  const { drain, user } = await scene(forge, ({ issue }) => scripts[issue - 1]!);
  user.env.REGISTRY_KEY = KEY;
  const { json } = await drain([repo], '--pass-env', 'REGISTRY_KEY');

  expect([numbers(json.done), numbers(json.blocked)]).toEqual([[1], [2, 3, 4]]);
  for (const { reason } of json.blocked) expect(reason).toContain('hold a known secret');
  const [pull, ...others] = await repo.pulls();
  const comment = (await repo.comments(1)).at(-1)!.body;
  const logs = user.inRunners('logs').map((path) => readFileSync(path, 'utf8'));
  expect(others).toEqual([]);
  const encoded = Buffer.from(KEY).toString('base64');
  for (const text of [pull!.body, comment, logs.join('')]) {
    expect(text).toContain('[redacted]');
    expect(encoded.match(/.{8}/g)!.filter((piece) => text.includes(piece))).toEqual([]);
  }
  expect(pull!.body).toContain('Made with command (default model). Cost of the issue: unknown.');
});
