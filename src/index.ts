import { REAL_WORLD } from './drain/env.ts';
import { createWorker } from './worker.ts';

export { Doorbell } from './api/doorbell.ts';

export default createWorker(REAL_WORLD);
