// A goal's last verdict is only in the session's transcript.
import * as z from 'zod';
import { jsonOf } from '../../system/json.ts';
import { linesOf } from '../lines.ts';
import type { Run } from '../limits.ts';
import { Verdict } from './endings.ts';

const EvaluatorError = z.object({
  type: z.literal('hook_non_blocking_error'),
  hookEvent: z.literal('Stop'),
  stderr: z.string(),
});
const Entry = z.object({ attachment: z.discriminatedUnion('type', [Verdict, EvaluatorError]) });

export interface Judgement {
  verdict?: Verdict;
  /** Why the evaluator failed after that verdict. */
  error?: string;
}

/** Read from inside the sandbox, because the agent could have put anything at that path. */
export async function lastJudgement({ sandbox, enforcer }: Run, session: string): Promise<Judgement> {
  const script = 'grep -hE "goal_status|hook_non_blocking_error" "$HOME"/.claude/projects/*/"$0".jsonl';
  const child = await sandbox.spawn(['sh', '-c', script, session]);
  child.stdin.end();
  child.stderr.resume();
  const read = async (): Promise<Judgement> => {
    let last: Judgement = {};
    for await (const line of linesOf(child.stdout)) {
      const entry = Entry.safeParse(jsonOf(line)).data?.attachment;
      if (entry) last = entry.type === 'goal_status' ? { verdict: entry } : { ...last, error: entry.stderr };
    }
    return last;
  };
  return enforcer.race(read()).finally(() => child.stop());
}
