import { mkdirSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RunnerStore } from '../../../runner/daemon/store.ts';
import { DAY } from '../../../src/protocol/duration.ts';

test('old workspaces are removed wherever their branches were merged, and unsaved work never', async () => {
  const stateDir = mkdtempSync(join(tmpdir(), 'sluice-home-'));
  const home = new RunnerStore(stateDir, 'local');
  onTestFinished(() => (home.release(), rmSync(stateDir, { recursive: true })));
  for (const [token, days] of Object.entries({ old: 15, unsaved: 15, recent: 1 })) {
    const lease = { job: 1, token, spec: { repo: { name: 'acme/api' }, issue: 7, stage: 'work', resume: null } };
    mkdirSync(join(home.workspaceOf(lease), 'repo'), { recursive: true });
    writeFileSync(join(home.workspaceOf(lease), 'repo/work.txt'), token);
    if (token === 'unsaved') home.markUnsaved(lease);
    const then = new Date(Date.now() - days * DAY);
    utimesSync(home.workspaceOf(lease), then, then);
  }
  await home.sweep();
  expect(home.list('workspaces')).toEqual(['recent']);
  expect(
    home.list('salvage').map((name) => readFileSync(join(home.path('salvage', name), 'work.txt'), 'utf8')),
  ).toEqual(['unsaved']);
});
