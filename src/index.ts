import { REAL_WORLD } from './runtime/env.ts';
import { createWorker } from './worker.ts';

export { RunnerNotifier } from './runtime/runner-notifier.ts';

export default createWorker(REAL_WORLD);
