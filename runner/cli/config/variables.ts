/** The environment variables that a person sets for Sluice, for the reference. */
export const VARIABLES: Record<string, string> = {
  GITHUB_TOKEN: 'The token for GitHub. Without it, GH_TOKEN and then `gh auth token` are tried',
  GH_TOKEN: 'The same, under the name that gh uses',
  FORGEJO_TOKEN: "The token for Forgejo or Gitea. A host's `token_env` can name another variable",
  GITHUB_APP_ID: 'A GitHub App, in place of a token',
  GITHUB_APP_PRIVATE_KEY: "The whole of the App's .pem file",
  SLUICE_URL: 'The Worker that commands and runners call. Without it, commands use the one on this machine',
  SLUICE_ADMIN_TOKEN: 'The token for the API and the dashboard. Required with SLUICE_URL, except by a runner',
  SLUICE_RUNNER_TOKEN: "A runner's token, from `sluice token create`",
  SLUICE_WEBHOOK_SECRET: "Signs the forge's webhooks. `sluice deploy` makes one if it is not set",
  SLUICE_NOTIFY_URL: 'A Slack-compatible address to which the Worker posts notifications',
  SLUICE_STATE_DIR: 'The state folder, unless `--state-dir` is given',
  SLUICE_DEBUG: 'Adds the stack trace to an error',
  CLOUDFLARE_API_TOKEN: "For `sluice deploy`, in place of wrangler's login",
  CLOUDFLARE_ACCOUNT_ID: 'For `sluice deploy`, if the login has several accounts',
  NO_COLOR: 'Turns colour off',
};
