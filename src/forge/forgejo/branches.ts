import * as z from 'zod';
import type { Branch } from '../forge.ts';
import { listOf } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { unless } from '../../host/transport.ts';

/** The protection itself, with its rule on signing, is shown only to an administrator. */
const BranchReply = z
  .object({
    commit: z.object({ id: z.string() }),
    enable_status_check: z.boolean(),
    status_check_contexts: listOf(z.string()),
    required_approvals: z.number(),
  })
  .transform((reply): Branch => ({
    head: reply.commit.id,
    checks: reply.enable_status_check ? reply.status_check_contexts : [],
    approvals: reply.required_approvals,
    signedCommits: false,
  }));

export const branch = (rest: Rest, name: string): Promise<Branch | null> =>
  unless([404], rest.read(BranchReply, 'GET /branches/{name}', { name }));
