import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageCache } from '../../../runner/sandbox/cache.ts';
import { machine, write } from './machine.ts';

const PACKAGE = '.npm/_cacache/package';

test("later jobs of that repository get what setup downloaded, and nothing of an agent's", async () => {
  const { root, stateDir } = machine('none');
  const cache = packageCache(stateDir, 'acme/api');
  write(join(root, 'first', PACKAGE), 'genuine');
  write(join(root, 'first/.npmrc'), 'token');
  await cache.save(join(root, 'first'));
  write(join(root, 'first', PACKAGE), 'changed');
  await cache.restore(join(root, 'second'));
  write(join(root, 'second', PACKAGE), 'changed');

  await cache.restore(join(root, 'third'));
  expect(readFileSync(join(root, 'third', PACKAGE), 'utf8')).toBe('genuine');
  expect(readdirSync(join(root, 'third'))).toEqual(['.npm']);
  await packageCache(stateDir, 'acme/web').restore(join(root, 'other'));
  expect(existsSync(join(root, 'other'))).toBe(false);
});

test("a link in a job's home does not draw the user's files into the cache", async () => {
  const { root, home, stateDir } = machine('none');
  const cache = packageCache(stateDir, 'acme/api');
  write(join(home, PACKAGE), 'private');
  write(join(root, 'first/.cache/pip/wheel'), 'wheel');
  symlinkSync(join(home, '.npm'), join(root, 'first/.npm'));
  await cache.save(join(root, 'first'));
  await cache.restore(join(root, 'second'));
  expect(readdirSync(join(root, 'second'))).toEqual(['.cache']);
});
