import { expect, test } from 'vitest';
import { openHost } from './host.ts';
import { upTo } from './support.ts';

interface Server {
  /** The most items in a page, or null if it gives the whole list whatever page is asked for. */
  size: number | null;
  total: 'of the page' | 'of the list';
}

/** A repository on a server that answers every request from one list. */
function repoWith(items: object[], { size, total }: Server) {
  const asked: string[] = [];
  const fetch = async (url: string | URL | Request) => {
    asked.push(String(url));
    const page = Number(new URL(String(url)).searchParams.get('page') ?? 1);
    const part = size === null ? items : items.slice((page - 1) * size, page * size);
    const headers = { 'x-total-count': String((total === 'of the page' ? part : items).length) };
    return Response.json(part.length > 0 ? part : null, { headers });
  };
  const host = openHost({ kind: 'forgejo', origin: 'https://forge.test', credential: { token: 't' }, fetch });
  return { api: host.repo({ id: 1, owner: 'acme', name: 'api' }), asked };
}

const labelling = (id: number) => ({
  id,
  type: 'label',
  body: '1',
  label: { id, name: `${id}` },
  user: { login: 'writer' },
  created_at: '2027-01-01T00:00:00Z',
});

test.for<[Server, number]>([
  [{ size: 50, total: 'of the page' }, 4],
  [{ size: 30, total: 'of the page' }, 5],
  [{ size: 50, total: 'of the list' }, 4],
  [{ size: null, total: 'of the page' }, 2],
])('a timeline is read whole, and each event once, from a server like %j', async ([server, calls]) => {
  const { api, asked } = repoWith(upTo(120).map(labelling), server);
  expect((await api.history(1)).labelled.map(({ label }) => Number(label))).toEqual(upTo(120));
  expect(asked).toHaveLength(calls);
});

test('no other list ends at a full page because its total says so', async () => {
  const labels = upTo(70).map((id) => ({ id, name: `${id}` }));
  const { api, asked } = repoWith(labels, { size: 50, total: 'of the page' });
  expect(await api.createLabels([{ name: '70', color: '000000', description: '' }])).toEqual([]);
  expect(asked).toHaveLength(2);
});
