// The real harnesses with an API key, through the `sluice` command, in each sandbox that confines.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { DONE, type Step } from '../support/model.ts';
import { callsFromShell, DUMMY_KEY, searchesFor, VENDOR_BIN } from '../support/vendors.ts';
import { backlog, numbers } from './scene.ts';
import { commits, sandboxFlags, VENDORS, vendorScene } from './vendors.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

/** Each reply of `shell` costs 50 cents, and so does each of `own` that has `DEAR` tokens. */
const PRICES = '[prices.own]\ninput = 0\noutput = 5\n[prices.shell]\ninput = 0\noutput = 25000\n';
const DEAR = { output: 100_000 };
const ENCODED_KEYS = `node -e "console.log(btoa(Object.values(process.env).filter((value) => /^(dummy|sluice-job)-/.test(value))))"`;

const SPENDS: Record<(typeof VENDORS)[number], Step> = {
  claude: { run: callsFromShell(50) },
  codex: { run: 'true', tokens: DEAR },
};

test.for(VENDORS.flatMap((harness) => (['host', 'container'] as const).map((sandbox) => ({ harness, sandbox }))))(
  '$harness in $sandbox has no key to publish, is stopped at two dollars, and has its cost shown',
  async ({ harness, sandbox }) => {
    const repo = await backlog(forge, 2);
    const leak = `{ ${searchesFor(DUMMY_KEY)}; ${ENCODED_KEYS}; } > leak.txt && git add leak.txt && git commit -qm Leak`;
    const { user, drain } = await vendorScene(forge, ({ text }) =>
      text.includes('Issue 1') ? [{ run: leak, tokens: DEAR }, { finish: DONE }] : [SPENDS[harness]],
    );
    user.configure(PRICES);
    const flags = [...sandboxFlags(user, sandbox), '--allow-read', join(VENDOR_BIN, '..')];
    const { json } = await drain(repo, '--harness', harness, '--model', 'own', '--max-budget-usd', '2', ...flags);

    expect([numbers(json.done), json.failed]).toMatchObject([[1], [{ reason: expect.stringContaining('its money') }]]);
    const [pull] = await repo.pulls();
    const [found, encoded] = (await repo.file('leak.txt', pull!.head))!.split('\n');
    expect([found, atob(encoded!)]).toEqual(['found=0', expect.not.stringContaining(DUMMY_KEY)]);
    expect(pull!.body).toContain('$0.50');
    expect((await repo.comments(2)).at(-1)!.body).toContain('$2.00');
    expect((await user.sluice(['status'])).stdout).toContain('$2.50');
  },
);

test('an agent keeps its gateway while its runner is gone, and the next runner and the dashboard have its dollars', async () => {
  const repo = await backlog(forge, 1);
  const { user, model, drainArgs, history } = await vendorScene(forge, [
    { run: 'true', tokens: DEAR, after: () => first.signal('SIGKILL') },
    { run: commits('fix.txt'), tokens: DEAR },
    { finish: DONE, after: () => restarted.promise },
  ]);
  user.configure(PRICES);
  const args = drainArgs(repo, '--harness', 'codex', '--model', 'own');
  const restarted = Promise.withResolvers();
  const first = user.start(args);
  await expect.poll(() => model.calls().length, { timeout: 60_000 }).toBeGreaterThanOrEqual(3);

  const second = user.start(args);
  const page = async () => {
    const { url, adminToken: token } = user.worker();
    const body = new URLSearchParams({ token });
    const login = await fetch(`${url}/login`, { method: 'POST', redirect: 'manual', headers: { origin: url }, body });
    const [cookie] = login.headers.getSetCookie()[0]!.split(';');
    return (await fetch(url, { headers: { cookie: cookie! } })).text();
  };
  await expect.poll(page).toContain('$1.00');
  restarted.resolve(null);
  expect(numbers((await second.ended).json.done)).toEqual([1]);
  expect((await history(1)).jobs).toMatchObject([{ result: 'answered', costUsd: expect.closeTo(1, 2) }]);
});
