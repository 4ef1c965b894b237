import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

test('an ordinary user can remove a large workspace with read-only parts, and its links are not followed', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'sluice-remove-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  chmodSync(cwd, 0o777);

  const script = `
    import { execSync } from 'node:child_process';
    import { removeFolder } from ${JSON.stringify(new URL('../../../runner/workspace/remove.ts', import.meta.url))};
    // Nothing is read-only to root.
    if (process.getuid() === 0) process.setuid(65534);
    execSync(\`mkdir -m 500 outside; mkdir -p job/locked/in job/closed/in; ln -s ../../outside job/locked/link
      for n in $(seq 100); do mkdir -p job/$n/a/b/c; done; chmod 500 job/locked; chmod 0 job/closed\`);
    await removeFolder('job');`;
  execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd, stdio: 'pipe' });

  expect(readdirSync(cwd).toSorted()).toEqual(['outside']);
  expect(statSync(join(cwd, 'outside')).mode & 0o777).toBe(0o500);
});
