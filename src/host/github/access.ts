import * as z from 'zod';
import type { Rest } from '../rest.ts';
import { unless } from '../transport.ts';

/** The maintain role reads as `write` here, and triage as `read`. */
const Permission = z.object({ permission: z.string() });

export async function canWrite(rest: Rest, login: string): Promise<boolean> {
  const role = await unless([404], rest.read(Permission, 'GET /collaborators/{login}/permission', { login }));
  return role?.permission === 'admin' || role?.permission === 'write';
}
