import { messageOf } from '../../src/protocol/text.ts';
import { readRepoFiles } from '../workspace/repo-files.ts';
import { commandsOf } from './environment.ts';
import { checkFresh } from './fresh.ts';
import { filesOf } from './journal.ts';
import { LogFile } from './log.ts';
import type { CheckOrder, CheckReply } from './order.ts';
import { checkoutOf } from './open.ts';
import { sandboxSecrets } from './secrets.ts';

export async function check(order: CheckOrder, signal: AbortSignal): Promise<CheckReply> {
  const { source, settings, folder } = order;
  try {
    const log = new LogFile(filesOf(folder).output, sandboxSecrets(settings));
    const files = await readRepoFiles(source.mirror, source.base, 'work');
    const job = { order, log, signal, files, overLimit: new AbortController() };
    const { setup, verify } = commandsOf(job);
    const ran = await checkFresh(job, checkoutOf(order, source), { name: 'verify', command: verify ?? 'true' });
    return ran.code === 0 ? { kind: 'passed', setup, verify } : { kind: 'failed', ...ran };
  } catch (error) {
    return { kind: 'error', message: messageOf(error) };
  }
}
