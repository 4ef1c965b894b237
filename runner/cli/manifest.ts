// What wrangler.toml says about the Worker, for embedded mode and for deploys.
import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { WRANGLER_CONFIG } from '../system/assets.ts';

const one = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodTuple<[z.ZodObject<Shape, z.core.$loose>], null> =>
  z.tuple([z.looseObject(shape)]);

const Manifest = z.looseObject({
  name: z.string(),
  compatibility_date: z.string(),
  compatibility_flags: z.array(z.string()).default([]),
  triggers: z.object({ crons: z.tuple([z.string()]) }),
  d1_databases: one({ binding: z.string() }),
  queues: z.object({
    producers: one({ binding: z.string(), queue: z.string() }),
    consumers: one({ queue: z.string(), max_batch_size: z.int(), max_batch_timeout: z.number() }),
  }),
  durable_objects: z.object({ bindings: one({ name: z.string(), class_name: z.string() }) }),
});
export type Manifest = z.infer<typeof Manifest>;

export const readManifest = (): Manifest => Manifest.parse(parse(readFileSync(WRANGLER_CONFIG, 'utf8')));
