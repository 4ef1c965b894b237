import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { SLUICE_BIN } from '../../../../runner/system/assets.ts';
import { screenEvent, screenIssue, screenScope } from '../../../../runner/cli/mcp/screen.ts';
import { says, startAgents } from '../../../support/agents.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { newUser } from '../../../support/user.ts';
import { eventView, issueView, scopeView } from '../views.ts';

const READING = ['status', 'queue', 'show', 'export', 'logs'];
const ACTING = ['kick', 'stop', 'resume', 'retry', 'cancel'];

let forge, user;

// Issue 1 ends blocked. Issues 2 and 3 are a stranger's: one held at the trust gate, and one that never came to it.
beforeAll(async () => {
  forge = await startGitHub();
  user = newUser(forge.env);
  const repo = await forge.createRepo();
  await repo.openIssue({ title: 'Our own' });
  await repo.openIssue({ title: 'Outside words', as: forge.stranger });
  await repo.label(await repo.openIssue({ title: 'More outside words', as: forge.stranger }), ['consult']);
  const agents = await startAgents(() => says('WARD-OUTCOME: blocked - Which colour?'));
  const target = ['--repo', repo.url, '--forge', 'github', '--select', 'all'];
  const drained = await user.sluice(['drain', ...target, ...agents.flags]).finally(() => agents.close());
  expect(drained.code, drained.stderr).toBe(3);
  await user.start(['serve', '--port', '0', ...target]).sees(/Serving/);
});
afterAll(() => user.close().then(() => forge.stop()));

async function connect(...flags: string[]) {
  const client = new Client({ name: 'test', version: '1' });
  const env = { HOME: user.home, SLUICE_STATE_DIR: user.stateDir };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [SLUICE_BIN, 'mcp', ...flags], env }),
  );
  onTestFinished(() => client.close());
  const raw = (name: string, input = {}) => client.callTool({ name, arguments: input });
  return {
    raw,
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
    async call(name: string, input = {}) {
      const result = await raw(name, input);
      expect(result.isError, JSON.stringify(result)).toBeFalsy();
      return result.structuredContent;
    },
  };
}

test("a client reads and directs the backlog, and sees none of a stranger's words", async () => {
  const { call, raw, tools } = await connect();
  expect(await tools()).toEqual([...READING, ...ACTING]);
  await expect.poll(async () => (await call('status')).scopes[0].syncing).toBe(false);

  const results = [await call('queue', { limit: 10 }), await call('show', { issue: '2' }), await call('export')];
  expect(results[0].issues.map(({ number, title }) => [number, title]).toSorted()).toEqual([
    [1, 'Our own'],
    [2, null],
    [3, null],
  ]);
  expect((await call('logs', { issue: '1' })).text).toContain('Which colour?');
  expect(await call('retry', { issues: ['1'], guidance: 'Blue.' })).toMatchObject({
    issues: [{ changed: true, state: 'queued' }],
    working: true,
  });

  results.push(await call('retry', { issues: ['2'], guidance: 'Go ahead.' }));
  await expect.poll(async () => (await call('show', { issue: '2' })).issue.needsApproval).toBe(true);
  await expect(raw('approve', { issues: ['2'] })).rejects.toThrow(/approve/);
  expect(JSON.stringify(results)).not.toMatch(/outside words/i);

  expect(await raw('show', { issue: '99' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('The ledger has no issue 99') }],
  });
  expect(await raw('queue', { lanes: 'headless' })).toMatchObject({ isError: true });
});

test('the person who starts it can allow more, or less', async () => {
  expect(await (await connect('--read-only')).tools()).toEqual(READING);
  const { call } = await connect('--allow-approve', '--show-unvetted-titles');
  expect((await call('show', { issue: '3' })).issue).toMatchObject({
    title: null,
    unvettedTitle: 'More outside words',
  });
  expect((await call('approve', { issues: ['2'] })).issues).toMatchObject([{ changed: true, needsApproval: false }]);
});

test("a title that changed after its approval, and triage's account of an issue, are withheld", () => {
  const issue = screenIssue(issueView({ title: 'Outside words', clearedTitle: 'As approved' }), false);
  const reason = 'It says: outside words';
  const event = screenEvent(eventView({ title: 'Outside words', stage: 'triage', reason, plainReason: reason }));
  const scope = screenScope(scopeView({ problems: [{ kind: 'issue', message: 'triage failed: outside words' }] }));
  expect(issue.title).toBe('As approved');
  expect(JSON.stringify([issue, event, scope])).not.toMatch(/outside words/i);
});
