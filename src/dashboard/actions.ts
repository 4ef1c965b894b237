// What the dashboard's forms do.
import * as z from 'zod';
import type { Invocation } from '../runtime/invocation.ts';
import { Refusal } from '../protocol/refusal.ts';
import { issueName, printable } from '../protocol/display.ts';
import { call, parse, read } from './operations.ts';
import type { Notice } from './session.ts';

const IssueAction = z.object({
  action: z.enum(['retry', 'approve', 'cancel']),
  target: z.string(),
  guidance: z
    .string()
    .overwrite((text) => text.replaceAll('\r\n', '\n'))
    .optional(),
  fresh: z.stringbool().optional(),
  revision: z.string().optional(),
});
const ScopeAction = z.object({ action: z.enum(['kick', 'stop', 'resume']), target: z.string() });
const Action = z.discriminatedUnion('action', [IssueAction, ScopeAction]);
export type ActionName = z.infer<typeof Action>['action'];

const RESULTS: Record<ActionName, string> = {
  retry: 'will be tried again',
  approve: 'is approved',
  cancel: 'is cancelled',
  kick: 'is being refreshed',
  stop: 'is stopped. Running stages will finish',
  resume: 'is resumed',
};

export async function perform(run: Invocation, fields: unknown): Promise<Notice> {
  try {
    return await carryOut(run, parse(Action, fields));
  } catch (error) {
    if (error instanceof Refusal) return { tone: 'bad', text: printable(error.message) };
    throw error;
  }
}

async function carryOut(run: Invocation, form: z.infer<typeof Action>): Promise<Notice> {
  const done = (name: string): Notice => ({ tone: 'good', text: `${name} ${RESULTS[form.action]}.` });
  switch (form.action) {
    case 'kick':
    case 'stop':
    case 'resume':
      await call(run, form.action, { name: form.target });
      return done(`The scope ${form.target}`);
    default: {
      const { action, target, ...options } = form;
      const { issues } = await read(run, action, { issues: [target], ...options });
      const name = issues.map(issueName).join();
      if (issues.some(({ changed }) => changed)) return done(name);
      return { tone: 'bad', text: `Nothing changed: ${name} has nothing to ${action} now.` };
    }
  }
}
