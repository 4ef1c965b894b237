// Forgejo tells labels apart by case, makes a second one of the same name if asked, and ignores unknown names.
import type * as z from 'zod';
import { every } from '../../host/forgejo/pages.ts';
import { Label, listOf } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { sameName } from '../../protocol/text.ts';
import type { Tracker } from '../tracker.ts';

const DEFAULT_COLOR = 'ededed';

type Label = z.infer<typeof Label>;

const named = (labels: Label[], name: string): Label | undefined => labels.find((label) => sameName(label.name, name));

export function labelsApi(rest: Rest): Pick<Tracker, 'createLabels' | 'addLabels' | 'removeLabels'> {
  const all = (): Promise<Label[]> => every(rest, Label, 'GET /labels');
  const add = (number: number, labels: string[] | number[]): Promise<Label[]> =>
    rest.read(listOf(Label), 'POST /issues/{number}/labels', { number, labels });

  return {
    async createLabels(labels) {
      const known = await all();
      const missing = labels.filter(({ name }) => !named(known, name));
      for (const label of missing) await rest.write('POST /labels', label);
      return missing.map(({ name }) => name);
    },

    async addLabels(number, names) {
      if (names.length === 0) return;
      const present = await add(number, names);
      const ignored = names.filter((name) => !named(present, name));
      if (ignored.length === 0) return;
      const known = await all();
      const ids: number[] = [];
      for (const name of ignored) {
        const label = named(known, name) ?? (await rest.read(Label, 'POST /labels', { name, color: DEFAULT_COLOR }));
        ids.push(label.id);
      }
      await add(number, ids);
    },

    async removeLabels(number, names) {
      if (names.length === 0) return;
      const present = await rest.read(listOf(Label), 'GET /issues/{number}/labels', { number });
      for (const { id } of present.filter((label) => names.some((name) => sameName(name, label.name))))
        await rest.write('DELETE /issues/{number}/labels/{id}', { number, id });
    },
  };
}
