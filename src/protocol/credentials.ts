// The environment variables that hold credentials. Every check on where one may go starts from these lists.

/** Each kind of forge's usual variable. */
export const TOKEN_VARIABLES = { github: 'GITHUB_TOKEN', forgejo: 'FORGEJO_TOKEN' };

export const APP_VARIABLES = ['GITHUB_APP_ID', 'GITHUB_APP_PRIVATE_KEY'];

/** What the Worker is given besides forge tokens. */
export const WORKER_VARIABLES = [...APP_VARIABLES, 'SLUICE_ADMIN_TOKEN', 'SLUICE_WEBHOOK_SECRET', 'SLUICE_NOTIFY_URL'];

/** Under these names, the forges' own tools keep their tokens. */
const TOOL_VARIABLES = ['GH_TOKEN', 'GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN', 'GITEA_TOKEN'];

/** One of Sluice's own secrets, which is never a forge's token. */
export const isSluiceSecret = (name: string): boolean => [...WORKER_VARIABLES, 'SLUICE_RUNNER_TOKEN'].includes(name);

/** A credential of a forge or of Sluice, which no job may be given. */
export function isCredential(name: string): boolean {
  const upper = name.toUpperCase();
  const known = [...Object.values(TOKEN_VARIABLES), ...TOOL_VARIABLES].includes(upper);
  return known || isSluiceSecret(upper) || /^(SLUICE_\w*(TOKEN|SECRET|KEY)$|GITHUB_APP_)/.test(upper);
}
