// The demo's repository: a small library with real faults, its backlog, and what the scripted agent does about each.
import { done, says, writes } from '../support/agents.ts';
import { type Files, PEOPLE } from '../support/forge.ts';

export const FILES: Files = {
  'README.md': '# pantry\n\nHelpers for recipes.\n',
  '.sluice.toml': 'verify = "node --test"\n',
  'package.json': '{ "name": "pantry", "type": "module" }\n',
  'src/scale.js': 'export const scale = (amount, from, to) => amount * Math.floor(to / from);\n',
  'src/slug.js': "export const slug = (title) => title.toLowerCase().replace(/\\W+/g, '-');\n",
};

interface SampleIssue {
  title: string;
  body: string;
  labels: string[];
  as?: string;
  /** The shell script that stands in for an agent. */
  agent?: string;
}

/** Writes `src/NAME.js`, and a test of it that `verify` then runs. */
const change = (name: string, source: string, assertion: string, summary: string) =>
  [
    writes(`src/${name}.js`, `${source}\n`),
    writes(
      `test/${name}.test.js`,
      `import { equal } from 'node:assert';\nimport { ${name} } from '../src/${name}.js';\n\n${assertion};\n`,
    ),
    done(summary),
  ].join('\n');

export const BACKLOG: SampleIssue[] = [
  {
    title: 'Accents are lost from slugs',
    body: '"Crème brûlée" becomes `cr-me-br-l-e`.',
    labels: ['headless', 'P2'],
    agent: change(
      'slug',
      "export const slug = (title) => title.normalize('NFD').replace(/\\p{M}/gu, '').toLowerCase().replace(/\\W+/g, '-');",
      "equal(slug('Crème brûlée'), 'creme-brulee')",
      'Accented letters keep their base letter.',
    ),
  },
  {
    title: 'Halving a recipe gives zero of everything',
    body: '`scale(200, 4, 2)` returns 0.',
    labels: ['headless', 'P0'],
    agent: change(
      'scale',
      'export const scale = (amount, from, to) => (amount * to) / from;',
      'equal(scale(200, 4, 2), 100)',
      'The ratio is no longer rounded down.',
    ),
  },
  {
    title: 'Convert cups to millilitres',
    body: 'Add `millilitres(cups)`.',
    labels: ['headless', 'P1'],
    agent: says('WARD-OUTCOME: blocked - US cups (237 ml) or metric cups (250 ml)?\nThe repository does not say.'),
  },
  {
    title: 'Show cooking times as hours and minutes',
    body: '95 minutes should read "1 h 35 min".',
    labels: ['headless', 'P3'],
    agent: change(
      'duration',
      'export const duration = (minutes) => `${Math.floor(minutes / 60)} h ${minutes % 60} min`;',
      "equal(duration(95), '1 h 35 min')",
      'Added duration().',
    ),
  },
  { title: 'Print metric shopping lists', body: 'Blocked by #3', labels: ['headless', 'P2'] },
  { title: 'Redesign the recipe card', body: 'Best done together.', labels: ['interactive', 'P1'] },
  { title: 'Should we support meal plans?', body: 'For the next planning call.', labels: ['consult'] },
  { title: 'Add a gluten-free filter', body: 'It would help me a lot.', labels: [], as: PEOPLE.stranger },
];
