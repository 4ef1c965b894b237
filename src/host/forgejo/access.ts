// Only an administrator may ask for another person's permission, but any writer may ask who can be assigned. That
// list has every writer, and also the members of any team that can merely read pull requests.
import * as z from 'zod';
import { sameName } from '../../protocol/text.ts';
import { listOf, Login } from '../payloads.ts';
import { Rest } from '../rest.ts';
import { unless } from '../transport.ts';

const WRITING = new Set(['write', 'admin', 'owner']);
const UNTOLD = [403, 404];
/** The answer for the teams of a repository that a person owns. */
const HAS_NO_TEAMS = 405;

const Permission = z.object({ permission: z.string() });
const Team = z
  .object({ id: z.number(), permission: z.string(), units_map: z.record(z.string(), z.string()).nullish() })
  .transform(({ id, permission, units_map }) => ({ id, writes: WRITING.has(units_map?.['repo.code'] ?? permission) }));

/** Where a team has only read access, a person counts only if this token can see proof that they write. */
export async function canWrite(rest: Rest, login: string): Promise<boolean> {
  const assignees = await rest.list(listOf(Login), 'GET /assignees');
  if (!assignees.some((assignee) => sameName(assignee, login))) return false;

  const listing = unless([HAS_NO_TEAMS], rest.read(listOf(Team), 'GET /teams')).then((teams) => teams ?? []);
  const teams = await unless(UNTOLD, listing);
  if (teams?.every(({ writes }) => writes)) return true;

  // This knows collaborators and owners, but says "none" for a member of a team with rights to only some parts.
  const own = await unless(UNTOLD, rest.read(Permission, 'GET /collaborators/{login}/permission', { login }));
  if (own && WRITING.has(own.permission)) return true;
  const root = new Rest(rest.connection);
  for (const { id } of teams?.filter(({ writes }) => writes) ?? [])
    if (await unless(UNTOLD, root.send('GET /teams/{id}/members/{login}', { id, login }))) return true;
  return false;
}
