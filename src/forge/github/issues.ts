import * as z from 'zod';
import { sameName } from '../../protocol/text.ts';
import { readTicket, unlessGone } from '../common.ts';
import type { RepoApi } from '../forge.ts';
import { Label } from '../payloads.ts';
import type { Rest } from '../rest.ts';
import { unless } from '../transport.ts';

const Blockers = z.array(z.object({ number: z.number(), state: z.string(), repository_url: z.string() }));
/** The maintain role reads as `write` here, and triage as `read`. */
const Permission = z.object({ permission: z.string() });

type IssuesApi = Pick<RepoApi, 'ticket' | 'openBlockers' | 'canWrite' | 'createLabels' | 'addLabels' | 'removeLabels'>;

export const issuesApi = (rest: Rest): IssuesApi => ({
  ticket: (number) => readTicket(rest, number),

  // Enterprise Servers without dependencies answer 404.
  async openBlockers(number) {
    const blockers = await unlessGone(
      rest,
      rest.list(Blockers, 'GET /issues/{number}/dependencies/blocked_by', { number }),
    );
    return (blockers ?? [])
      .filter(({ state }) => state === 'open')
      .map((blocker) => ({ repo: blocker.repository_url.split('/').slice(-2).join('/'), number: blocker.number }));
  },

  async canWrite(login) {
    const role = await unless([404], rest.read(Permission, 'GET /collaborators/{login}/permission', { login }));
    return role?.permission === 'admin' || role?.permission === 'write';
  },

  async createLabels(labels) {
    const known = await rest.list(z.array(Label), 'GET /labels');
    const missing = labels.filter((label) => !known.some(({ name }) => sameName(name, label.name)));
    for (const label of missing) await rest.write('POST /labels', { ...label, color: label.color.replace('#', '') });
    return missing.map(({ name }) => name);
  },

  // GitHub makes missing labels by itself.
  async addLabels(number, labels) {
    if (labels.length > 0) await rest.write('POST /issues/{number}/labels', { number, labels });
  },

  async removeLabels(number, names) {
    for (const name of names) await unless([404], rest.send('DELETE /issues/{number}/labels/{name}', { number, name }));
  },
});
