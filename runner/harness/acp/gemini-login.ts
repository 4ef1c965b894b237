// Gemini CLI's key on this machine.
import type { GatewayAddress } from '../../gateway/provider.ts';
import { baseUrlAt, type Login, NO_LOGIN, variables } from '../login.ts';
import { KNOWN_PROVIDERS } from './providers.ts';

const SETTINGS = { security: { auth: { selectedType: 'gemini-api-key' } }, privacy: { usageStatisticsEnabled: false } };

export function geminiLogin(gateway: GatewayAddress): Login {
  const given = variables(/^(GEMINI_API_KEY|GEMINI_MODEL|GOOGLE_GEMINI_BASE_URL)$/);
  const { GEMINI_API_KEY: key, GOOGLE_GEMINI_BASE_URL: url = KNOWN_PROVIDERS.google?.host ?? '' } = given;
  if (!key) return { ...NO_LOGIN, problem: 'gemini is not logged in. Set GEMINI_API_KEY.' };
  return {
    ...NO_LOGIN,
    env: { ...given, GEMINI_API_KEY: gateway.key, GOOGLE_GEMINI_BASE_URL: baseUrlAt(gateway, 'gemini') },
    files: { '.gemini/settings.json': JSON.stringify(SETTINGS) },
    providers: { gemini: { url, key } },
    variables: Object.keys(given),
  };
}
