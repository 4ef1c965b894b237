// A job's own process. It holds no forge credential and no runner token, and once started it outlives the runner.
import { on } from 'node:events';
import type { StartPermit } from '../../src/protocol/job.ts';
import { Order } from './order.ts';
import { work } from './work.ts';

const orders = on(process, 'message', { close: ['disconnect'] });
const cancel = new AbortController();
let started = false;

process.on('SIGTERM', () => cancel.abort());
// Until it has started, a job is worth nothing without the daemon that could start it.
process.on('disconnect', () => started || cancel.abort());

async function nextOrder(): Promise<Order | null> {
  const next = await orders.next();
  return next.done ? null : Order.parse(next.value[0]);
}

async function awaitPermit(): Promise<StartPermit | null> {
  const cancelled = new Promise<null>((resolve) => cancel.signal.addEventListener('abort', () => resolve(null)));
  const order = cancel.signal.aborted ? null : await Promise.race([nextOrder(), cancelled]);
  started = order?.kind === 'start';
  return order?.kind === 'start' ? order.permit : null;
}

const order = await nextOrder();
if (order?.kind === 'work') await work(order, awaitPermit, cancel.signal);
const reply = (message: object): Promise<unknown> => new Promise((resolve) => process.send?.(message, resolve));
if (order?.kind === 'probe') await reply(await (await import('./probe.ts')).probe(order));
if (order?.kind === 'check') await reply(await (await import('./check.ts')).check(order, cancel.signal));
process.exit(0);
