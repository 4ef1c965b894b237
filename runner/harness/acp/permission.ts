import { relative, resolve, sep } from 'node:path';
import type { RequestPermissionRequest, RequestPermissionResponse } from '@agentclientprotocol/sdk';

/** Inside a sandbox, everything is allowed. Outside, only reading and editing the workspace's own files. */
export function answerPermission(
  { toolCall, options }: RequestPermissionRequest,
  repo: string,
  confined: boolean,
): RequestPermissionResponse {
  const isOwn = ({ path }: { path: string }): boolean =>
    !relative(repo, resolve(repo, path))
      .split(sep)
      .some((part) => part === '..' || part.toLowerCase() === '.git');
  const { kind, locations } = toolCall;
  const harmless = ['read', 'search', 'edit'].includes(kind ?? '') && !!locations?.length && locations.every(isOwn);
  const wanted = confined ? ['allow_once', 'allow_always'] : harmless ? ['allow_once'] : ['reject_once'];
  const [option] = wanted.flatMap((choice) => options.filter((offered) => offered.kind === choice));
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}
