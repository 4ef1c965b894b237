// What the embedded Worker keeps in the state folder.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import { Identity, isAlive } from '../../system/processes.ts';

export type Paths = Record<'folder' | 'lock' | 'holder' | 'workerd' | 'adminToken' | 'log' | 'storage', string>;

export function pathsIn(stateDir: string): Paths {
  const at = (name: string): string => resolve(stateDir, 'embedded', name);
  return {
    folder: at('.'),
    lock: at('lock'),
    holder: at('holder.json'),
    workerd: at('workerd.json'),
    adminToken: at('admin-token'),
    log: at('worker.log'),
    storage: at('storage'),
  };
}

/** The process that has the lock. Its record outlives a kill -9, so only `liveHolder` is to be believed. */
const Holder = z.object({ identity: Identity, url: z.url(), passive: z.boolean() });
export type Holder = z.infer<typeof Holder>;

export function liveHolder(paths: Paths): Holder | null {
  const holder = readRecord(paths.holder, Holder);
  return holder && isAlive(holder.identity) ? holder : null;
}

/** Null for a record that is missing, or that a power cut left unreadable. */
export function readRecord<Value>(path: string, schema: z.ZodType<Value>): Value | null {
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return null;
  }
}
