// What goose and opencode have in common: many providers, each with its variables, and settings under XDG's folders.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { variables } from '../login.ts';

/** Each provider's host, and the path of its API there. Any other needs an address in the harness's settings. */
export const KNOWN_PROVIDERS: Record<string, { host: string; path: string } | undefined> = {
  anthropic: { host: 'https://api.anthropic.com', path: '/v1' },
  openai: { host: 'https://api.openai.com', path: '/v1' },
  google: { host: 'https://generativelanguage.googleapis.com', path: '/v1beta' },
  openrouter: { host: 'https://openrouter.ai', path: '/api/v1' },
  opencode: { host: 'https://opencode.ai', path: '/zen/v1' },
};

export const configHome = (): string => process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
export const dataHome = (): string => process.env.XDG_DATA_HOME || join(homedir(), '.local/share');

export const prefixOf = (provider: string): string => provider.toUpperCase().replace(/\W/g, '_');

/** A provider's key and address, and none of the other credentials that share its prefix. */
export function providerVariables(provider: string, from?: Record<string, unknown>): Record<string, string> {
  const names = '(GENERATIVE_AI_)?API_KEY|HOST|BASE_URL|BASE_PATH|ENDPOINT|DEPLOYMENT_NAME|API_VERSION';
  return variables(new RegExp(`^${prefixOf(provider)}_(${names})$`), from);
}

export const keysIn = (env: Record<string, string>): Record<string, string> => variables(/API_KEY$/, env);
export const addressesIn = (env: Record<string, string>): Record<string, string> =>
  variables(/(HOST|URL|ENDPOINT)$/, env);
