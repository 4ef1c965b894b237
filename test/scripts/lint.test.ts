import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';

const IMPORTS = 'eslint(no-restricted-imports)';

/** A file, its text, and the rule that it breaks. */
const CASES = [
  ['src/protocol/a.ts', "import '../backlog/x.ts';", IMPORTS],
  ['src/backlog/a.ts', "import '../ledger/x.ts';", IMPORTS],
  ['src/workflow/deep/a.ts', "import '../../forge/x.ts';", IMPORTS],
  ['src/ledger/a.ts', "import '../sync/x.ts';", IMPORTS],
  ['src/outbox/a.ts', "import '../reconcile/x.ts';", IMPORTS],
  ['src/scheduler/a.ts', "import 'drizzle-orm';", IMPORTS],
  ['runner/harness/a.ts', "import '../cli/x.ts';", IMPORTS],
  ['runner/job/a.ts', "import type { B } from './b.ts'; export type A = B[];", 'import(no-cycle)'],
  ['runner/job/b.ts', "import type { A } from './a.ts'; export type B = { a: A };", 'import(no-cycle)'],
  ['src/forge/a.ts', "import '../ledger/x.ts';", IMPORTS],
  ['src/sync/a.ts', "import '../api/x.ts';", IMPORTS],
  ['src/api/a.ts', "import 'node:fs';", IMPORTS],
  ['src/sync/b.ts', "import '../../runner/x.ts';", IMPORTS],
  ['runner/cli/a.ts', "import '../../src/ledger/x.ts';", IMPORTS],
  ['runner/a.ts', "export const load = (): unknown => import('../src/forge/x.ts');", IMPORTS],
  ['runner/b.ts', 'export function one() { return 1; }', 'typescript(explicit-function-return-type)'],
  ['test/a.ts', 'Promise.resolve();', 'typescript(no-floating-promises)'],
  ['src/sync/fine.ts', "import '../ledger/x.ts';", undefined],
  ['runner/fine.ts', "import '../src/protocol/x.ts';", undefined],
];

test('the linter refuses each import that points up, and only those', async () => {
  const root = mkdtempSync(join(tmpdir(), 'sluice-lint-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  cpSync(join(PACKAGE_ROOT, '.oxlintrc.json'), join(root, '.oxlintrc.json'));
  for (const [file, text] of CASES) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }

  const lint = execa({ cwd: root, localDir: PACKAGE_ROOT, preferLocal: true, reject: false });
  const { diagnostics } = JSON.parse((await lint`oxlint --type-aware --format json`).stdout);
  expect(diagnostics.map(({ filename, code }) => `${filename} ${code}`).sort()).toEqual(
    CASES.flatMap(([file, , rule]) => (rule ? [`${file} ${rule}`] : [])).sort(),
  );
});
