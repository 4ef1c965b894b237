// npm run bench [-- NAME...]. docs/performance.md explains each measure and holds the current figures.
import { cpus } from 'node:os';
import { gateway } from './gateway.ts';
import { firstSync, interfaces, jobCycles, startUp } from './scale.ts';
import { handOver, handOverElsewhere, slotUse, stageToStage, wakeUp } from './slots.ts';

const MEASURES: Record<string, () => Promise<object[]>> = {
  'hand-over': handOver,
  'hand-over-elsewhere': handOverElsewhere,
  'stage-to-stage': stageToStage,
  'slot-use': slotUse,
  'wake-up': wakeUp,
  gateway,
  'job-cycles': jobCycles,
  interfaces,
  'first-sync': firstSync,
  'start-up': startUp,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES);
const unknown = names.find((name) => !(name in MEASURES));
if (unknown) {
  console.error(`There is no measure ${unknown}. Choose from: ${Object.keys(MEASURES).join(', ')}`);
  process.exit(2);
}

console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of names) {
  console.log(`\n${name}`);
  console.table(await MEASURES[name]!());
}
