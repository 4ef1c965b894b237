// The Worker with two instruments: a clock that a test can set, and a count of each request's D1 round trips.
import { REAL_WORLD } from '../../src/runtime/env.ts';
import { createWorker } from '../../src/worker.ts';

export { RunnerNotifier } from '../../src/runtime/runner-notifier.ts';

let shift = 0;
const worker = createWorker({ ...REAL_WORLD, now: () => Date.now() + shift });

export default {
  ...worker,
  async fetch(request, env, context) {
    if (request.headers.has('test-clock')) return Response.json((shift = Number(request.headers.get('test-clock'))));
    if (request.method !== 'GET') return worker.fetch(request, env, context);

    let queries = 0;
    const DB = {
      prepare: (query) => (queries++, env.DB.prepare(query)),
      batch: (statements) => ((queries -= statements.length - 1), env.DB.batch(statements)),
    };
    const answer = await worker.fetch(request, { ...env, DB }, context);
    const response = new Response(answer.body, answer);
    response.headers.set('test-queries', String(queries));
    return response;
  },
};
