import { expect, test } from 'vitest';
import { Transcript } from '../../../runner/cli/drain/transcript.ts';
import { allIssues, eventPages } from '../../../runner/cli/paging.ts';

const rows = Array.from({ length: 2500 }, (_, at) => ({ id: at + 1 }));

const client = async (name: string, { offset, after = 0, limit }) =>
  name === 'issues'
    ? { issues: rows.slice(offset, offset + limit), more: offset + limit < rows.length }
    : { events: rows.slice(after, after + limit) };

test('issues are read to the end, a limit or a condition', async () => {
  expect(await allIssues(client, {})).toEqual(rows);
  expect(await allIssues(client, { limit: 1001 })).toEqual(rows.slice(0, 1001));
  expect(await allIssues(client, {}, ({ id }) => id > 1200)).toEqual(rows.slice(0, 1200));
});

test('events are read to the end', async () => {
  expect((await Array.fromAsync(eventPages(client, { after: 500 }))).flat()).toEqual(rows.slice(500));
});

test('a log is shown once, in whole lines, however it is cut', async () => {
  const log = { text: 'one\ntw', ended: false };
  const lines: string[] = [];
  const transcript = new Transcript(
    async (_name, { from }) => ({ text: log.text.slice(from), next: log.text.length, ended: log.ended }),
    (line) => lines.push(line),
  );
  const job = { id: 1, key: 'acme/api#7', repo: 'acme/api', number: 7, stage: 'work' };
  await transcript.catchUp([job]);
  expect(lines).toEqual(['  acme/api#7 work | one']);
  Object.assign(log, { text: 'one\ntwo\nend', ended: true });
  await transcript.catchUp([]);
  await transcript.catchUp([job]);
  expect(lines).toEqual(['  acme/api#7 work | one', '  acme/api#7 work | two', '  acme/api#7 work | end']);
});
