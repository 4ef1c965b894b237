// Guesses how a repository installs and tests, from the files at its root.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface BuildCommands {
  setup?: string;
  verify?: string;
}

/** The first file that is present decides. Lock files come before the manifests that they go with. */
const SIGNS: [file: string, setup: string | undefined, verify: string][] = [
  ['pnpm-lock.yaml', 'pnpm install --frozen-lockfile', 'pnpm test'],
  ['.yarnrc.yml', 'yarn install --immutable', 'yarn test'],
  ['yarn.lock', 'yarn install --frozen-lockfile', 'yarn test'],
  ['bun.lock', 'bun install --frozen-lockfile', 'bun run test'],
  ['package-lock.json', 'npm ci', 'npm test'],
  ['Cargo.toml', 'cargo fetch', 'cargo test'],
  ['go.mod', 'go mod download', 'go test ./...'],
  ['uv.lock', 'uv sync --locked', 'uv run pytest'],
  ['poetry.lock', 'poetry install', 'poetry run pytest'],
  ['Gemfile', 'bundle config set path ~/gems && bundle install', 'bundle exec rake'],
  ['gradlew', undefined, './gradlew check'],
  ['pom.xml', undefined, 'mvn --batch-mode verify'],
  ['package.json', 'npm install --no-package-lock', 'npm test'],
];

const RUNS_PACKAGE_SCRIPT = /^(p?npm|yarn|bun) /;
/** `npm init` writes a test script that only fails. */
const HAS_TEST_SCRIPT = /"test"\s*:\s*"(?!echo \\"Error: no test)/;

export function proposeCommands(root: string): BuildCommands {
  const has = (file: string): boolean => existsSync(join(root, file));
  const matches = (file: string, pattern: RegExp): boolean =>
    has(file) && pattern.test(readFileSync(join(root, file), 'utf8'));
  const [, setup, usual] = SIGNS.find(([file]) => has(file)) ?? [];
  const works = usual !== undefined && (!RUNS_PACKAGE_SCRIPT.test(usual) || matches('package.json', HAS_TEST_SCRIPT));
  return { setup, verify: works ? usual : matches('Makefile', /^test\s*:/m) ? 'make test' : undefined };
}
