import type { ScopeRow } from '../ledger/schema.ts';
import { readActiveScopes, refreshScope, resumeScope, stopScope } from '../ledger/scopes.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { applyConfig } from './config.ts';
import type { Handlers } from './handler.ts';

export async function requireScope({ ledger }: Invocation, name: string): Promise<ScopeRow> {
  const all = await readActiveScopes(ledger);
  const scope = all.find((each) => each.name === name);
  if (scope) return scope;
  const known =
    all.length > 0 ? `The scopes are: ${all.map((each) => each.name).join(', ')}.` : 'No config has been applied.';
  throw new Refusal('not-found', `There is no scope named ${name}. ${known}`);
}

export const scopeHandlers: Handlers<'applyConfig' | 'kick' | 'stop' | 'resume'> = {
  async applyConfig(run, { config, run: options }) {
    await applyConfig(run, config, options);
    return { scopes: Object.keys(config.scopes) };
  },

  async kick(run, { name }) {
    const { stopped } = await requireScope(run, name);
    if (stopped) throw new Refusal('conflict', `The scope ${name} is stopped. Start it with: sluice resume ${name}`);
    await run.ledger.batch(refreshScope(name, run.now));
    run.pending.due = true;
    return {};
  },

  async stop(run, { name }) {
    await requireScope(run, name);
    await run.ledger.batch(stopScope(name, run.now));
    run.pending.due = true;
    run.pending.signals.add('check');
    return {};
  },

  async resume(run, { name }) {
    await requireScope(run, name);
    await run.ledger.batch(resumeScope(name, run.now));
    run.pending.due = true;
    run.pending.signals.add('work');
    return {};
  },
};
