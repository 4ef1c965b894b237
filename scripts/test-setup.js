import { buildAll } from './bundles.js';

/** Most tests need no bundle, so they run in spite of a broken one. `npm test` itself stops at it. */
export async function setup() {
  for (const failure of await buildAll())
    console.warn(`${failure}\nTests that use it see the last good build, if any.`);
}
