import { stringify } from 'smol-toml';
import type { Program } from '../embedded/plan.ts';
import { readManifest } from '../manifest.ts';

/** wrangler.toml for the prebuilt bundle. The Worker, its database and its queue all bear `name`. */
export function deployConfig(name: string, program: Program, databaseId?: string): string {
  const { tsconfig: _tsconfig, rules: _rules, d1_databases, queues, ...rest } = readManifest();
  return stringify({
    ...rest,
    name,
    main: program.bundle,
    no_bundle: true,
    // Otherwise wrangler uploads files that it finds beside the bundle.
    find_additional_modules: false,
    d1_databases: [
      { ...d1_databases[0], database_name: name, database_id: databaseId, migrations_dir: program.migrations },
    ],
    queues: {
      producers: [{ ...queues.producers[0], queue: name }],
      consumers: [{ ...queues.consumers[0], queue: name }],
    },
  });
}
