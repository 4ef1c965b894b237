import * as z from 'zod';
import { unlessGone } from '../../host/common.ts';
import { canWrite } from '../../host/github/access.ts';
import { connectGitHub } from '../../host/github/connect.ts';
import type { HostOptions } from '../../host/host.ts';
import { Label } from '../../host/payloads.ts';
import { unless } from '../../host/transport.ts';
import { sameName } from '../../protocol/text.ts';
import { blockerIn, commonTracker, repoOf } from '../common.ts';
import type { Project, Tracker } from '../tracker.ts';
import { history } from './history.ts';
import { issuePage } from './pages.ts';

const Dependencies = z.array(z.object({ number: z.number(), state: z.string(), repository_url: z.string() }));

export function openGitHub(options: HostOptions, project: Project): Tracker {
  const repo = repoOf(project);
  const rest = connectGitHub(options).restFor(repo).within(repo);
  return {
    ...commonTracker(rest, project),
    issues: (query) => issuePage(rest, query),
    history: (number) => history(rest, repo, number),
    canWrite: (login) => canWrite(rest, login),

    // Enterprise Servers without dependencies answer 404.
    async openDependencies(number) {
      const all = await unlessGone(
        rest,
        rest.list(Dependencies, 'GET /issues/{number}/dependencies/blocked_by', { number }),
      );
      return (all ?? [])
        .filter(({ state }) => state === 'open')
        .map((each) => blockerIn(project, each.repository_url.split('/').slice(-2).join('/'), each.number));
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
      for (const name of names)
        await unless([404], rest.send('DELETE /issues/{number}/labels/{name}', { number, name }));
    },
  };
}
