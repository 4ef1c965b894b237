import { expect, test } from 'vitest';
import { judgeDisk, limitsOf } from '../../../runner/sandbox/limits/rules.ts';
import { holdsCredential } from '../../../runner/sandbox/system-paths.ts';
import { RESERVE_BYTES } from '../../../runner/system/disk.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import { GIB, MIB } from '../../../runner/system/size.ts';

test.each([
  ['512m', 512 * MIB],
  ['4G', 4 * GIB],
  ['1.5gb', 1.5 * GIB],
  ['2 GiB', 2 * GIB],
  ['65536k', 64 * MIB],
  ['1073741824', GIB],
  ['1073741824b', GIB],
  ['0', Infinity],
])('--memory %s', (memory, bytes) => {
  expect(limitsOf(RunnerSettings.parse({ memory })).memory).toBe(bytes);
});

test.each(['lots', '4x', '-1g', '1.2.3g', 'g', '8'])('%s is refused as a size', (disk) => {
  expect(RunnerSettings.safeParse({ disk }).error?.message).toContain('512m or 8g');
});

test.each([
  ['within both', 9, 9, 100, false],
  ['past its limit', 11, 0, 100, true],
  ['taking most of what is left', 9, 1, 2, true],
  ['idle while the disk fills', 9, 0, 0, false],
  ['small while the disk fills', 1, 1, 2, false],
  ['writing into the reserve', 0.1, 0.1, 0, true],
])('a job %s', (_, bytes, recent, spare, isStopped) => {
  const limits = limitsOf(RunnerSettings.parse({ disk: '10g' }));
  const use = { bytes: bytes * GIB, recent: recent * GIB };
  expect(judgeDisk(use, RESERVE_BYTES + spare * GIB, limits) !== null).toBe(isStopped);
});

test.each([
  ['registry=https://npm.example.com/', false],
  ['[credential]\nhelper = store', false],
  ['<!-- <password>example</password> -->\n# token = example', false],
  ['{"permissions":{"deny":["Read(./secrets/**)"]}}', false],
  ['model_auto_compact_token_limit = 9', false],
  ['[url "ssh://git@example.com/"]', false],
  ['{"env": {"ANTHROPIC_AUTH_TOKEN": "abc"}}', true],
  ['//npm.example.com/:_authToken=abc', true],
  ['index-url = https://me:abc@pypi.example.com/simple', true],
  ['extraHeader = Authorization: Basic abc', true],
  ['<password>abc</password>', true],
])("the system's setting %j is hidden: %s", (settings, isHidden) => {
  expect(holdsCredential(settings)).toBe(isHidden);
});
