// A branch's rules come from two systems: classic protection, and rulesets.
import * as z from 'zod';
import type { Branch } from '../forge.ts';
import type { Rest } from '../../host/rest.ts';
import { unless } from '../../host/transport.ts';

/** Classic protection shows its checks to any reader, and the rest only to an administrator. */
const Classic = z.object({
  commit: z.object({ sha: z.string() }),
  protected: z.boolean().optional(),
  protection: z.object({ required_status_checks: z.object({ contexts: z.array(z.string()) }).optional() }).optional(),
});

const Rule = z.object({
  type: z.string(),
  parameters: z
    .object({
      required_approving_review_count: z.number().default(0),
      required_status_checks: z.array(z.object({ context: z.string() })).default([]),
    })
    .prefault({}),
});

async function rulesOn(rest: Rest, name: string): Promise<z.infer<typeof Rule>[]> {
  // A private repository on the free plan answers 403, and an Enterprise Server without rulesets 404.
  return (await unless([403, 404], rest.list(z.array(Rule), 'GET /rules/branches/{name}', { name }))) ?? [];
}

export async function hasNoRules(rest: Rest, name: string): Promise<boolean> {
  const classic = await rest.read(Classic, 'GET /branches/{name}', { name });
  return classic.protected === false && (await rulesOn(rest, name)).length === 0;
}

export async function branch(rest: Rest, name: string): Promise<Branch | null> {
  // A renamed branch redirects.
  const classic = await unless([301, 404], rest.read(Classic, 'GET /branches/{name}', { name }));
  if (!classic) return null;
  const rules = await rulesOn(rest, name);
  const ruled = rules.flatMap(({ parameters }) => parameters.required_status_checks.map(({ context }) => context));
  return {
    head: classic.commit.sha,
    checks: [...new Set([...(classic.protection?.required_status_checks?.contexts ?? []), ...ruled])],
    approvals: Math.max(0, ...rules.map(({ parameters }) => parameters.required_approving_review_count)),
    signedCommits: rules.some(({ type }) => type === 'required_signatures'),
  };
}
