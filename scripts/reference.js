import { writeFileSync } from 'node:fs';
import { generated } from './reference-text.js';

for (const [path, text] of Object.entries(await generated()))
  writeFileSync(new URL(`../${path}`, import.meta.url), text);
