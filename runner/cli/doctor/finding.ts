import * as z from 'zod';
import { Refusal } from '../../../src/protocol/refusal.ts';
import { messageOf } from '../../../src/protocol/text.ts';

export const BuildFlags = z.object({
  skip_build: z.boolean().default(false).describe("Do not run each repository's setup and verify in the sandbox"),
});

export interface Finding {
  check: string;
  /** A `warning` does not keep Sluice from working. */
  result: 'ok' | 'warning' | 'failed';
  /** What was found and, unless all is well, its fix. */
  detail: string;
}

export const ok = (check: string, detail: string): Finding => ({ check, result: 'ok', detail });
export const warning = (check: string, detail: string): Finding => ({ check, result: 'warning', detail });
export const failed = (check: string, detail: string): Finding => ({ check, result: 'failed', detail });

const FORGE_FIX = "Check the repository's address, the token, and that the Worker can reach the forge.";

/** One check's fault must not hide the others. Sluice's own errors name their fix, and the forge's do not. */
export const attempt = (check: string, body: () => Promise<Finding[]>): Promise<Finding[]> =>
  body().catch((error: unknown) => {
    const isForge = error instanceof Refusal && error.code === 'forge';
    return [failed(check, isForge ? `${error.message}\n${FORGE_FIX}` : messageOf(error))];
  });
