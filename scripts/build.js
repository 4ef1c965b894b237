import { buildAll } from './bundles.js';

for (const failure of await buildAll()) {
  console.error(failure);
  process.exitCode = 1;
}
