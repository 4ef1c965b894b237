// Reads each harness's login afresh, so that a job gets the newest token.
import { messageOf } from '../../src/protocol/text.ts';
import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import { type GatewayAddress, secretsOf } from '../gateway/provider.ts';
import { geminiLogin } from './acp/gemini-login.ts';
import { gooseLogin } from './acp/goose-login.ts';
import { opencodeLogin } from './acp/opencode-login.ts';
import { claudeLogin } from './claude/login.ts';
import { codexLogin } from './codex/login.ts';
import { type Login, NO_LOGIN } from './login.ts';

const READERS: Record<HarnessName, (gateway: GatewayAddress) => Login> = {
  claude: claudeLogin,
  codex: codexLogin,
  goose: gooseLogin,
  opencode: opencodeLogin,
  gemini: geminiLogin,
  acp: () => NO_LOGIN,
  command: () => NO_LOGIN,
};

/** For a caller that starts no harness. */
const NO_GATEWAY: GatewayAddress = { url: '', key: '' };

/** Every secret that this process has read. A token that the user has since renewed is still a secret. */
export const secretsSeen = new Set<string>();

export function loginOf(harness: HarnessName, gateway: GatewayAddress | null = null): Login {
  try {
    const login = READERS[harness](gateway ?? NO_GATEWAY);
    const providers = Object.values(login.providers);
    for (const secret of [...login.secrets, ...providers.flatMap(secretsOf)]) secretsSeen.add(secret);
    const isMalformed = providers.some(({ url }) => !/^https?:$/.test(URL.parse(url)?.protocol ?? ''));
    const malformed = `The base URL of ${harness}'s provider is not an address. Write it as https://HOST/PATH.`;
    return isMalformed ? { ...login, problem: malformed } : login;
  } catch (error) {
    return { ...NO_LOGIN, problem: messageOf(error) };
  }
}
