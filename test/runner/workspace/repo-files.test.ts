import { expect, test } from 'vitest';
import { readRepoFiles } from '../../../runner/workspace/repo-files.ts';
import { NAMES, world } from './fixture.ts';

async function read(seed) {
  const { mirror, remote } = world(seed);
  return readRepoFiles(mirror.path, (await mirror.fetch(remote, NAMES)).base, 'qa');
}

test('a repository needs none of the files', async () => {
  expect(await read('put a.txt one')).toMatchObject({
    config: { protected_paths: [] },
    prompt: null,
    instructions: { files: [], others: [] },
    securityPolicy: null,
    pullTemplate: null,
  });
});

test('files are found in any case and through links, with a BOM and CRLF', async () => {
  const files =
    await read(String.raw`printf '\357\273\277verify = "make test"\r\nprotected_paths = ["infra"]\r\n' >.sluice.toml
    put .sluice/prompts/qa.md 'Try it'; put CLAUDE.md 'Guidé'; ln -s CLAUDE.md AGENTS.md
    ln -s ../outside SECURITY.md; put docs/Security.md Policy
    put .github/PULL_REQUEST_TEMPLATE/other.md Other; put .gitea/pull_request_template.md Template`);
  expect(files).toMatchObject({
    config: { verify: 'make test', protected_paths: ['infra'] },
    prompt: 'Try it',
    instructions: { files: [{ path: 'AGENTS.md', text: 'Guidé\n' }] },
    securityPolicy: { path: 'docs/Security.md', text: 'Policy\n' },
    pullTemplate: 'Template\n',
  });
});

test('instructions are all that Claude Code reads in a plain clone, nearest the root first', async () => {
  const { instructions } = await read(String.raw`put AGENTS.md Agents
    put CLAUDE.md 'See @docs/style.md. Not ${'`@docs/code.md`'}, a@docs/code.md, @../outside or @~/private'
    put docs/style.md 'Style @./more.md @style.md'; put docs/more.md More; put docs/code.md Code
    put .claude/CLAUDE.md Hidden; put .claude/rules/api/errors.md Rule; put api/CLAUDE.md Nested
    put node_modules/x/CLAUDE.md Theirs; put .claude/skills/release/SKILL.md Skill
    mkdir big; yes | head -c 70000 >big/AGENTS.md`);
  expect(instructions.files.map(({ path }) => path)).toEqual([
    '.claude/CLAUDE.md',
    '.claude/rules/api/errors.md',
    'AGENTS.md',
    'CLAUDE.md',
    'docs/style.md',
    'docs/more.md',
    'api/CLAUDE.md',
  ]);
  expect(instructions.others).toEqual(['.claude/skills/release/SKILL.md', 'big/AGENTS.md']);
});

test.each([
  [`put .sluice.toml 'verfy = "x"'`, /\.sluice\.toml.*verfy/s],
  [`put .sluice.toml 'setup = 3'`, /\.sluice\.toml.*setup/s],
  [`put .sluice.toml 'setup = '`, /\.sluice\.toml:1:/],
  ['ln -s nowhere .sluice.toml', /\.sluice\.toml is not a file/],
  [String.raw`printf '\377\376' >.sluice.toml`, /not UTF-8/],
  ['mkdir -p .sluice/prompts; yes | head -c 70000 >.sluice/prompts/qa.md', /qa\.md is larger than 64 KiB/],
])('%s is refused with its cause', async (seed, message) => {
  await expect(read(seed)).rejects.toThrow(message);
});
