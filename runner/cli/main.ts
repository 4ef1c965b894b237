import { run } from './program.ts';

// A closed pipe or terminal must not end a drain. A command that needs its reader learns of it from `write`.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

await run(process.argv.slice(2));
